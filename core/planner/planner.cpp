#include "core/planner/planner.h"
#include "core/capture/own_text.h"
#include "core/planner/gather_fisher.h"
#include "core/planner/searches.h"
#include "core/quant/decide/choose.h"
#include "core/quant/decide/decide.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

const Measurements kNone;

/// Which searches a recipe calls for, given what it is calibrated on.
struct Searches {
    Searches(const Recipe& recipe, const Records* records) {
        if (recipe.base == Precision::Fp32 || recipe.recovery == Recovery::None || records == nullptr) return;
        const bool hasRealSamples = records->samples && !records->isRandom;
        costlyMatMuls = hasStaticRanges(recipe.base) && !records->isRandom;
        widerLayers = recipe.base == Precision::Int8 && recipe.targetRules().mixesInt8 && hasRealSamples;
        sensitiveWeights = recipe.base == Precision::W4 && hasRealSamples;
        // Random inputs can show which layers do harm, but not under static ranges, which would be calibrated on noise.
        ruin = hasRealSamples || (records->samples && !hasStaticRanges(recipe.base));
        recoveryHarm = hasStaticIntegers(recipe.base) && hasRealSamples;
    }

    bool any() const { return costlyMatMuls || ruin; }

    bool costlyMatMuls = false, widerLayers = false, sensitiveWeights = false, ruin = false, recoveryHarm = false;
};

std::string keyOf(const Recipe& recipe) { return recipeText(withoutEdits(recipe).withFilesOf({})); }

Measurements measure(Pipeline& pipeline, const Recipe& recipe, const Progress& progress) {
    const Searches needs(recipe, pipeline.records.get());
    Measurements found;
    if (needs.costlyMatMuls) found.costlyMatMuls = findCostlyMatMuls(pipeline, recipe, progress);
    if (needs.widerLayers) found.widerLayers = findWiderLayers(pipeline, recipe, found, progress);
    if (needs.sensitiveWeights) found.sensitiveWeights = findSensitiveWeights(pipeline, recipe, progress);
    if (needs.ruin) found = excludeRuinousLayers(pipeline, recipe, std::move(found), progress);
    if (needs.recoveryHarm) found.recoveryHarms = recoveryHarms(pipeline, recipe, found, progress);
    return found;
}

/// Writes Pipeline::ownText, and keeps it for later plans. It uses no chat template, so that a plan never depends on
/// whether Python can render that.
struct OwnTextWriter {
    Samples operator()(const Recipe& recipe, int64_t tokens, const Progress& progress) {
        const auto key = std::pair(recipe.task.text.tokenizer, tokens);
        try {
            if (!written.contains(key))
                written[key] = writeOwnText(model, recipe.task.text, std::nullopt, tokens, engine, progress);
        } catch (const Error& error) {
            if (!isCausedByInput(error)) throw;
            progress.warn(formatted("the model could not add text of its own to the samples: {}", error.what()));
        }
        return written[key];
    }

    ModelPtr model;
    Engine engine;
    std::map<std::pair<Path, int64_t>, Samples> written;
};

}  // namespace

Planner::Planner(ModelPtr source, std::shared_ptr<const Records> records, Engine engine)
    : pipeline_{std::move(source), std::move(records), std::move(engine)} {
    const Records* given = pipeline_.records.get();
    if (given != nullptr && given->samples && !given->samples->isOwnText && canWriteText(*pipeline_.source))
        pipeline_.ownText = OwnTextWriter{pipeline_.source, pipeline_.engine};
}

std::shared_ptr<const Fisher> Planner::fisherFor(Recipe recipe, const Progress& progress) {
    constexpr double kMacsToSpend = 3e11;  // in the forward passes
    constexpr size_t kMostFeeds = 2048;
    recipe.base = Precision::Int8;
    recipe.recovery = std::max(recipe.recovery, Recovery::Auto);
    const std::optional<std::string> key = pipeline_.fisherKeyOf(recipe);
    if (!key) return nullptr;
    if (!pipeline_.fishers.contains(*key)) {
        const double affordable = kMacsToSpend / totalMacs(macsOf(*source(), records()));
        // The backward pass takes 32 feeds, or as few as 4 for a large model. Recovery `best` takes up to kMostFeeds.
        const size_t feeds =
            recipe.recovery == Recovery::Best ? kMostFeeds : static_cast<size_t>(std::clamp(affordable, 4.0, 32.0));
        const Sites& sites = sitesFor(recipe, progress);
        Fisher fisher;
        try {
            fisher = gatherFisher(*source(), sites, recipe, *records()->samples, feeds, engine(), progress);
        } catch (const Error& error) {
            // The source has run on these samples, so the fault lies in its gradient, which every caller can do
            // without.
            if (!isCausedByInput(error)) throw;
            progress.warn(formatted("the backward pass failed, so nothing is estimated: {}", error.what()));
        }
        pipeline_.fishers.try_emplace(*key, std::make_shared<const Fisher>(std::move(fisher)));
    }
    return pipeline_.fishers.at(*key);
}

std::optional<Estimator> Planner::estimatorFor(const Recipe& recipe, const Progress& progress) {
    std::shared_ptr<const Fisher> fisher = fisherFor(recipe, progress);
    if (!fisher) return std::nullopt;
    return Estimator(*source(), sitesFor(recipe, progress), *records(), std::move(fisher), engine());
}

const Measurements& Planner::measurementsFor(const Recipe& recipe, const Progress& progress) {
    const std::string key = keyOf(recipe);
    const bool lacksFisher = pipeline_.fisherKeyOf(recipe) && !pipeline_.fisherFor(recipe);
    const bool lacksSearches = Searches(recipe, records()).any() && !measured_.contains(key);
    if (lacksFisher || lacksSearches) {
        // A recipe that the target refuses, or that changes no node, is not worth a run.
        const IdVector<NodeId, Decision> decisions = choosePrecisions(*source(), recipe, records());
        requireSupported(recipe, decisions);
        if (std::ranges::none_of(decisions, &Decision::changesAnything)) return kNone;
        if (lacksFisher) fisherFor(recipe, progress);
        if (lacksSearches) measured_.try_emplace(key, measure(pipeline_, withoutEdits(recipe), progress));
    }
    return measured_.contains(key) ? measured_.at(key) : kNone;
}

Plan Planner::planBySite(const Recipe& recipe, const Progress& progress) {
    return pipeline_.build(recipe, measurementsFor(recipe, progress), progress);
}

Plan Planner::plan(const Recipe& recipe, const Progress& progress) {
    const auto isBetter = [&](Plan a, Plan b, const Samples& heldOut) {
        const Probe probe(*source(), heldOut, heldOut.count, engine(), progress, Probe::usualKeptBytes());
        return probe.scoreOf(std::move(a.model), recipe.outputs).noise() <
               probe.scoreOf(std::move(b.model), recipe.outputs).noise();
    };
    return pipeline_.buildInSequence(recipe, measurementsFor(recipe, progress), isBetter, progress);
}

Plan Planner::sketch(const Recipe& recipe) const {
    if (pipeline_.fisherKeyOf(recipe) && !pipeline_.fisherFor(recipe)) return pipeline_.sketch(recipe, nullptr);
    if (!Searches(recipe, records()).any()) return pipeline_.sketch(recipe, &kNone);
    const auto found = measured_.find(keyOf(recipe));
    return pipeline_.sketch(recipe, found != measured_.end() ? &found->second : nullptr);
}

}  // namespace ql
