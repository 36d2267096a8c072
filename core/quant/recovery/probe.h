// Measuring whole recipes, for the choices that no single layer's error can settle.
#pragma once

#include "core/analysis/score.h"
#include "core/quant/passes.h"
#include "core/samples/samples.h"

namespace ql {

/// Without rules, typed ranges or a method of its own. A choice that is measured with this holds through edits.
Recipe withoutEdits(Recipe recipe);

class Probe {
public:
    /// Runs the source on at most so many of the records' samples.
    Probe(const PassContext& context, size_t feeds);

    /// How many are worth running, if each takes so many MACs. A heavy feed has many values too.
    static size_t feedsFor(double macs) { return macs > 2e10 ? 1 : macs > 2e9 ? 3 : 16; }

    size_t feeds() const { return feeds_.size(); }

    /// A model that makes sound is given the source's durations, so that both clips are of the same words at the same
    /// times. The durations that it would have chosen count as one more output.
    Score scoreOf(const Recipe& recipe, const Restraints* trial = nullptr) const;
    double noiseOf(const Recipe& recipe) const { return scoreOf(recipe).noise(); }

    /// Of the source with each product's result changed by a millionth, as another order of summing might. No recipe
    /// can score better than this.
    Score scoreOfLastBits(const std::string& outputs) const;

private:
    Score scoreOf(Model model, const std::string& outputs) const;

    const PassContext& context_;
    const Model& source_;
    std::vector<Feed> feeds_;
    Engine engine_;
    std::vector<std::vector<Tensor>> references_;
    std::vector<NodeId> roundings_;               // that make the durations whole
    std::vector<std::vector<Tensor>> durations_;  // for each feed: before and after each of those
};

/// Whether the whole model is worse with what was fitted than without. That is measured only where the samples are few,
/// which is when a fit may be chance, and quick to run.
bool fittingHarms(const PassContext& context);

}  // namespace ql
