#pragma once

#include "core/engine/session.h"

namespace ql {

/// Runs a model on one feed, and shows some of its tensors to the observer.
using ObservedRun = std::function<void(const Feed&, const Observer&)>;
/// Prepares such a run of a model, for these tensors of its main graph.
using MakeObservedRun = std::function<ObservedRun(const Model&, const std::vector<TensorId>& observed)>;

/// Returns a function that runs the model in Quantlens's own engine.
inline RunModel runnerFor(const Model& model, const Engine& engine, const Progress& progress = {}) {
    return [session = std::make_shared<Session>(model, engine), progress](const Feed& feed) {
        return session->run(feed, {}, progress);
    };
}

}  // namespace ql
