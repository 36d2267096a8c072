// The quantizer. It turns a model, a recipe and calibration records into an ordinary ONNX graph in three stages:
// decide, solve and emit. That one graph is what the preview runs and what is exported.
#pragma once

#include <deque>
#include "core/quant/decide/measurements.h"
#include "core/quant/solve/solver.h"

namespace ql {

/// The three stages for one model and one calibration, with the solver's cache. It measures nothing of the whole model:
/// core/planner does that, by building trial plans here.
struct Pipeline {
    /// Tells whether the first plan is better than the second on these feeds.
    using Judge = std::function<bool(Plan, Plan, const Samples&)>;

    /// Solves each site on its own, so a plan that resembles an earlier one is quick.
    Plan build(const Recipe& recipe, const Measurements& measurements, const Progress& progress);
    /// Like build(), but then solves the layers in sequence where that is worthwhile, and keeps the better solution.
    Plan buildInSequence(const Recipe& recipe, const Measurements& measurements, const Judge& isBetter,
                         const Progress& progress);
    /// Like buildInSequence(), but it never runs the model. If `measurements` is null, or something is not solved yet,
    /// the plan is marked as pending. Its layers are only rounded unless every site is solved.
    Plan sketch(const Recipe& recipe, const Measurements* measurements) const;

    /// Returns the key of the recipe's entry in `fishers`, or nothing if its plans rest on none.
    std::optional<std::string> fisherKeyOf(const Recipe& recipe) const;
    /// Returns null unless that entry exists.
    std::shared_ptr<const Fisher> fisherFor(const Recipe& recipe) const;

    ModelPtr source;
    std::shared_ptr<const Records> records;  // of a run of the source itself; null without calibration
    Engine engine;
    Solver solver;
    std::map<std::string, std::shared_ptr<const Fisher>> fishers;  // filled in by core/planner
    /// Returns about so many tokens of text that the model writes itself. It is null unless the model can write, and
    /// the samples are not such text already.
    std::function<Samples(const Recipe&, int64_t tokens, const Progress&)> ownText;
    /// The latest results of solving in sequence, each with the solution by site that it started from.
    std::deque<std::pair<Solution, Solution>> sequences;
};

/// The plan that leaves the model as it is.
Plan unquantizedPlan(const ModelPtr& source);

}  // namespace ql
