#include "core/planner/planner.h"
#include "core/planner/searches.h"
#include "core/quant/decide/choose.h"
#include "core/quant/decide/decide.h"
#include "core/quant/recipe/edits.h"

namespace ql {
namespace {

/// Which searches a recipe calls for, given what it is calibrated on.
struct Searches {
    Searches(const Recipe& recipe, const Records* records) {
        if (recipe.base == Precision::Fp32 || recipe.recovery == Recovery::None || records == nullptr) return;
        const bool hasRealSamples = records->samples && !records->isRandom;
        costlyMatMuls = hasStaticRanges(recipe.base) && !records->isRandom;
        sensitiveWeights = recipe.base == Precision::W4 && hasRealSamples;
        // Random inputs can show which layers do harm, but not under static ranges, which would be calibrated on noise.
        ruin = hasRealSamples || (records->samples && !hasStaticRanges(recipe.base));
        recoveryHarm = hasStaticIntegers(recipe.base) && hasRealSamples;
    }

    bool any() const { return costlyMatMuls || ruin; }

    bool costlyMatMuls = false, sensitiveWeights = false, ruin = false, recoveryHarm = false;
};

std::string keyOf(const Recipe& recipe) { return recipeText(withoutEdits(recipe).withFilesOf({})); }

Measurements measure(Pipeline& pipeline, const Recipe& recipe, const Progress& progress) {
    const Searches needs(recipe, pipeline.records.get());
    Measurements found;
    if (needs.costlyMatMuls) found.costlyMatMuls = findCostlyMatMuls(pipeline, recipe, progress);
    if (needs.sensitiveWeights) found.sensitiveWeights = findSensitiveWeights(pipeline, recipe, progress);
    if (needs.ruin) found = excludeRuinousLayers(pipeline, recipe, std::move(found), progress);
    if (needs.recoveryHarm) found.recoveryHarms = recoveryHarms(pipeline, recipe, found, progress);
    return found;
}

}  // namespace

Plan Planner::plan(const Recipe& recipe, const Progress& progress) {
    if (!Searches(recipe, records()).any()) return pipeline_.build(recipe, {}, progress);
    const std::string key = keyOf(recipe);
    if (!measured_.contains(key)) {
        // A recipe that the target refuses, or that changes no node, is not worth a run.
        const IdVector<NodeId, Decision> decisions = choosePrecisions(*source(), recipe, records());
        requireSupported(recipe, decisions);
        if (std::ranges::none_of(decisions, &Decision::changesAnything)) return pipeline_.build(recipe, {}, progress);
        measured_.try_emplace(key, measure(pipeline_, withoutEdits(recipe), progress));
    }
    return pipeline_.build(recipe, measured_.at(key), progress);
}

Plan Planner::sketch(const Recipe& recipe) const {
    const Measurements none;
    if (!Searches(recipe, records()).any()) return pipeline_.sketch(recipe, &none);
    const auto found = measured_.find(keyOf(recipe));
    return pipeline_.sketch(recipe, found != measured_.end() ? &found->second : nullptr);
}

}  // namespace ql
