// The quantizer. It turns a model, a recipe and calibration records into an ordinary ONNX graph in three stages:
// decide, solve and emit. That one graph is what the preview runs and what is exported.
#pragma once

#include "core/quant/decide/measurements.h"
#include "core/quant/solve/solver.h"

namespace ql {

/// The three stages for one model and one calibration, with the solver's cache. It measures nothing of the whole model:
/// core/planner does that, by building trial plans here.
struct Pipeline {
    Plan build(const Recipe& recipe, const Measurements& measurements, const Progress& progress);
    /// Like build(), but it never runs the model. If `measurements` is null, or the solver lacks a site, the layers are
    /// only rounded, and the plan is marked as pending.
    Plan sketch(const Recipe& recipe, const Measurements* measurements) const;

    ModelPtr source;
    std::shared_ptr<const Records> records;  // of a run of the source itself; null without calibration
    Engine engine;
    Solver solver;
};

/// The plan that leaves the model as it is.
Plan unquantizedPlan(const ModelPtr& source);

}  // namespace ql
