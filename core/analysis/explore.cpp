#include "core/analysis/explore.h"

#include "core/analysis/sensitivity.h"
#include "core/analysis/tune.h"
#include "core/model/labels.h"
#include "core/quant/decide/choose.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

class Explorer {
public:
    Explorer(WhatIf& whatIf, const Recipe& pinned, Planner& planner, const ExploreOptions& options,
             const AttemptObserver& observe, const Progress& progress)
        : whatIf_(whatIf),
          source_(*whatIf.source()),
          pinned_(pinned),
          planner_(planner),
          records_(*planner.records()),
          options_(options),
          observe_(observe),
          progress_(progress),
          silentProgress_{progress.cancelled},
          basis_(basisOf(source_, records_, pinned.outputs)) {}

    History run(Planner* withoutHoldout) {
        std::vector<int> uniformAttempts;
        for (const Precision precision : options_.allowed.empty() ? explorablePrecisions(pinned_) : options_.allowed) {
            Recipe uniform = pinned_;
            uniform.base = precision;
            if (const int index = attempt(uniform, -1); index >= 0) uniformAttempts.push_back(index);
        }
        if (uniformAttempts.empty()) fail(ErrorKind::Unmet, "no node of this model can take any of the precisions");
        for (int& index : uniformAttempts) index = tryMethods(index);
        for (const int index : uniformAttempts) tryRecovery(index, Recovery::None);
        for (const int index : uniformAttempts) tryRecovery(index, Recovery::Auto);
        const History beforeMixing = history_;
        for (const Cost cost : {Cost::Size, Cost::Time}) tryMixedPrecision(beforeMixing.frontier(cost, basis_), cost);
        for (const int index : uniformAttempts)
            if (history_.bestTradeOffs(basis_).contains(index) && mayGainFromBest_.contains(index))
                tryRecovery(index, Recovery::Best);
        if (std::ranges::none_of(history_.attempts, &Attempt::isFit))
            fail(ErrorKind::Unmet, "no attempt is fit to deploy; `export` says why for each precision");
        for (const int index : history_.bestTradeOffs(basis_)) scoreOnUnseen(history_.attempts[index], withoutHoldout);
        return std::move(history_);
    }

private:
    Recipe recipeAt(int index) const { return history_.attempts[index].recipe.withFilesOf(pinned_); }

    /// Scores the recipe and records it, unless the history already has it. Returns its index in the history. Returns
    /// -1 if its base precision is FP32 or is given to no node, or if the target would refuse the model.
    int attempt(const Recipe& recipe, int parent) {
        if (const int known = history_.find(recipe); known >= 0) return known;
        progress_.report("Trying recipes", history_.attempts.size(), 0);
        const Plan plan = planner_.plan(recipe, silentProgress_);
        const auto refusal = std::ranges::find(plan.problems, "target-refusal", &Problem::kind);
        if (refusal != plan.problems.end())
            progress_.warn(formatted("{} is left out: {}", nameOf(recipe.base), refusal->sentence));
        if (recipe.base == Precision::Fp32 || plan.countIn(recipe.base) == 0 || refusal != plan.problems.end())
            return -1;
        const Score score =
            whatIf_.score(plan, firstFeeds(whatIf_.samples().count), {.remembers = false, .wantsInterval = true},
                          {progress_.cancelled, {}, history_.attempts.empty() ? progress_.warned : nullptr});
        require(score.outputSqnr() || score.waveform || score.custom,
                "the model has no floating-point output to score");
        Attempt scored = Attempt::of(recipe, plan, &records_);
        std::tie(scored.basis, scored.quality) = std::pair(basis_, Quality::of(score));
        const std::optional<Recipe> from = parent >= 0 ? std::optional(recipeAt(parent)) : std::nullopt;
        const int index = history_.record(scored, from ? &*from : nullptr);
        if (observe_) observe_(scored, from ? &*from : nullptr);
        if (mayGainFromBestRecovery(plan, &records_)) mayGainFromBest_.insert(index);
        if (plan.recoveries.empty()) unrecovered_.insert(index);
        return index;
    }

    Rank rankAt(int index) const { return history_.attempts[index].quality.value_or(Quality()).rank(true); }

    /// Tries each calibration method on an INT8 attempt, and returns the index of the best result. Other precisions are
    /// left alone, since the method matters little with more than 8 bits.
    int tryMethods(int index) {
        Recipe recipe = recipeAt(index);
        int best = index;
        for (size_t i = 0; i < kMethodNames.size() && options_.triesMethods && recipe.base == Precision::Int8; ++i) {
            recipe.calibration.method = static_cast<Method>(i);
            if (const int other = attempt(recipe, index); other >= 0 && rankAt(other) > rankAt(best)) best = other;
        }
        return best;
    }

    void tryRecovery(int index, Recovery level) {
        Recipe recipe = recipeAt(index);
        const bool wouldBeTheSame = level < recipe.recovery && unrecovered_.contains(index);
        if (!options_.triesRecovery || !hasIntegerWeights(recipe.base) || wouldBeTheSame) return;
        recipe.recovery = level;
        attempt(recipe, index);
    }

    /// Tries mixed-precision recipes between the frontier's cheapest base precision and the next one on the frontier,
    /// or FP32 if there is none. Layers are promoted in order of their noise per unit of cost, and a recipe is scored
    /// when the promoted layers reach 5%, 15% and 40% of the total cost.
    void tryMixedPrecision(const std::vector<int>& frontier, Cost cost) {
        if (frontier.empty()) return;
        const Precision base = recipeAt(frontier[0]).base;
        const auto next = std::ranges::find_if(frontier, [&](int index) { return recipeAt(index).base != base; });
        const Precision higher = next != frontier.end() ? recipeAt(*next).base : Precision::Fp32;
        const int start = next[-1];
        const Recipe uniform = recipeAt(start);
        if (!mixedPairs_.emplace(base, higher).second) return;
        const auto [entry, isNew] = rankings_.try_emplace(base);
        if (isNew)
            entry->second = rankSensitivity(whatIf_, uniform, planner_, base,
                                            feedsToRankOn(whatIf_, &records_, firstFeeds(whatIf_.samples().count)),
                                            rankingForSearch(uniform), {}, {progress_.cancelled, progress_.advanced})
                                .ranked;
        std::vector<LayerSensitivity> ranked = entry->second;
        const auto decisions = planner_.planBySite(uniform, silentProgress_).decisions;
        std::erase_if(ranked, [&](const LayerSensitivity& layer) {
            return decisions[layer.node].isExplicit || decisions[layer.node].precision != base;
        });
        const CostModel costs(source_, &records_, cost);
        std::ranges::stable_sort(ranked, std::greater(), [&](const LayerSensitivity& layer) {
            return layer.harmFor(costs.weightOf(layer.node));
        });
        double total = 0;
        for (const LayerSensitivity& layer : ranked) total += costs.weightOf(layer.node);

        const auto decisionsInHigher = choosePrecisions(source_, withBase(uniform, higher), &records_);
        const auto labels = nodeLabels(source_);
        Recipe mixed = uniform;
        size_t promoted = 0;
        double spent = 0;
        for (const double share : {0.05, 0.15, 0.4}) {
            for (const size_t before = promoted;
                 promoted + 1 < ranked.size() && (promoted == before || spent < share * total);) {
                const NodeId id = ranked[promoted++].node;
                spent += costs.weightOf(id);
                mixed.rules.insert(
                    mixed.rules.end() - std::ssize(pinned_.rules),
                    {Rule::By::Node, labels[id], decisionsInHigher[id].precision == higher ? higher : Precision::Fp32});
            }
            attempt(mixed, start);
        }
    }

    /// Scores an attempt on the test set, or else on the held-out feeds, and stores the result in the attempt.
    void scoreOnUnseen(Attempt& best, Planner* withoutHoldout) const {
        const Recipe recipe = best.recipe.withFilesOf(pinned_);
        const Feeds holdout = heldOutFeeds(whatIf_.samples().count);
        if (!options_.test && (withoutHoldout == nullptr || holdout.empty())) return;
        const Progress steps{progress_.cancelled, progress_.advanced};
        const Plan plan = planner_.plan(recipe, silentProgress_);
        if (options_.test) {
            best.unseen = Quality::of(evaluate(plan, *options_.test, whatIf_.engine(), steps).first);
        } else {
            const Score unseen =
                whatIf_.score(withoutHoldout->plan(recipe, silentProgress_), holdout, {.remembers = false}, steps);
            best.unseen = Quality::of(unseen);
            best.unseenChange =
                UnseenChange::between(whatIf_.score(plan, holdout, {.remembers = false}, steps), unseen);
        }
        if (observe_) observe_(best, nullptr);
    }

    WhatIf& whatIf_;
    const Model& source_;
    const Recipe& pinned_;  // the user's recipe, whose rules every attempt keeps
    Planner& planner_;
    const Records& records_;
    const ExploreOptions& options_;
    const AttemptObserver& observe_;
    const Progress& progress_;
    Progress silentProgress_;  // can cancel, but reports nothing
    std::string basis_;
    History history_;
    std::set<int> unrecovered_;  // the indices of the attempts in which recovery changed nothing
    std::set<int> mayGainFromBest_;
    std::map<Precision, std::vector<LayerSensitivity>> rankings_;
    std::set<std::pair<Precision, Precision>> mixedPairs_;  // the low and high precisions that were already mixed
};

}  // namespace

std::vector<Precision> explorablePrecisions(const Recipe& recipe) {
    const TargetRules& target = recipe.targetRules();
    std::vector<Precision> precisions;
    for (size_t i = 1; i < kPrecisions.size(); ++i) {
        const auto precision = static_cast<Precision>(i);
        // A caution for ONNX Runtime means that it runs this precision no faster than FP32.
        if (!target.refusals.contains(precision) && !(target.loadsInOrt && target.cautions.contains(precision)))
            precisions.push_back(precision);
    }
    return precisions;
}

History explore(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                const ExploreOptions& options, const AttemptObserver& observe, const Progress& progress) {
    return Explorer(whatIf, recipe, planner, options, observe, progress).run(withoutHoldout);
}

}  // namespace ql
