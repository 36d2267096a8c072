#pragma once

#include "core/planner/estimates.h"
#include "core/quant/pipeline.h"

namespace ql {

/// Makes the plans of one model from one calibration, and keeps what is slow to find out between them.
///
/// Some choices need runs of the whole model. They are measured once for a recipe without its edits, so an edit only
/// solves the layers that it changes. One thread at a time may use a planner. A call to the progress may run another
/// job that uses it too.
class Planner {
public:
    /// `records` may be null, which rules out static ranges and fitting to samples.
    Planner(ModelPtr source, std::shared_ptr<const Records> records, Engine engine);

    /// The plan that is exported. It may run the model many times.
    Plan plan(const Recipe& recipe, const Progress& progress = {});
    /// The same without solving in sequence, for a search. It has the same formats and size, and may be less accurate.
    Plan planBySite(const Recipe& recipe, const Progress& progress = {});
    /// Returns at once, without running the model. The result equals plan()'s unless it is marked as pending.
    Plan sketch(const Recipe& recipe) const;

    /// Returns the estimates that go with the recipe's target and outputs, or nothing without real samples. The first
    /// call runs the backward pass, unless a plan has needed it. The planner must outlive the result.
    std::optional<Estimator> estimatorFor(const Recipe& recipe, const Progress& progress = {});

    const ModelPtr& source() const { return pipeline_.source; }
    const Records* records() const { return pipeline_.records.get(); }
    const Engine& engine() const { return pipeline_.engine; }

private:
    /// Returns the Fisher information that the recipe's integer layers are fitted with, or would be with recovery.
    std::shared_ptr<const Fisher> fisherFor(Recipe recipe, const Progress& progress);
    const Sites& sitesFor(const Recipe& recipe, const Progress& progress) {
        return pipeline_.solver.sitesOf(pipeline_.source, recipe, *pipeline_.records, pipeline_.engine, progress);
    }
    const Measurements& measurementsFor(const Recipe& recipe, const Progress& progress);

    Pipeline pipeline_;
    std::map<std::string, Measurements> measured_;  // by the recipe without its edits
};

}  // namespace ql
