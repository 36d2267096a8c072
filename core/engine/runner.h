#pragma once

#include "core/engine/session.h"

namespace ql {

/// Returns a function that runs the model in Quantlens's own engine.
inline RunModel runnerFor(const Model& model, const Engine& engine, const Progress& progress = {}) {
    return [session = std::make_shared<Session>(model, engine), progress](const Feed& feed) {
        return session->run(feed, {}, progress);
    };
}

}  // namespace ql
