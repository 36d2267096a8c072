#pragma once

#include "core/capture/capture.h"
#include "core/planner/planner.h"

namespace ql::testing {

/// A planner on records that the test keeps alive. They may be null.
inline Planner plannerFor(const ModelPtr& model, const Records* records, const Engine& engine = {}) {
    return {model, std::shared_ptr<const Records>(std::shared_ptr<void>(), records), engine};
}

/// One plan, with nothing cached from earlier ones.
inline Plan quantizeModel(const ModelPtr& model, const Recipe& recipe, const Records* records, const Engine& engine) {
    return plannerFor(model, records, engine).plan(recipe);
}

inline Records calibrate(const ModelPtr& model, const Recipe& recipe, const Samples& samples, const Engine& engine) {
    return calibrationRun(model, recipe, samples, false, engine).records;
}

}  // namespace ql::testing
