#include "core/analysis/tune_size.h"

#include "core/analysis/sensitivity.h"
#include "core/model/labels.h"
#include "core/quant/emit/trim.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

class SizeSearch {
public:
    SizeSearch(WhatIf& whatIf, const Recipe& pinned, Planner& planner, const TuneOptions& options, const Feeds& feeds,
               const std::function<void(const Tuning&)>& partial, const Progress& progress)
        : whatIf_(whatIf),
          source_(*whatIf.source()),
          pinned_(pinned),
          planner_(planner),
          records_(planner.records()),
          feeds_(feeds),
          partial_(partial),
          progress_(progress),
          costs_(source_, records_, Cost::Size),
          labels_(nodeLabels(source_)),
          result_{options} {
        result_.options.cost = Cost::Size;
    }

    Tuning run() {
        std::vector<Precision> ladder = result_.options.allowed;
        std::ranges::sort(ladder, {},
                          [](Precision precision) { return std::pair(weightBitsOf(precision), precision); });
        std::optional<Trial> start;
        std::vector<Precision> tooLarge;
        std::string problem;
        for (const Precision precision : ladder) {
            // Once a precision is too large, every precision with more bits is too large as well.
            if (!tooLarge.empty() && weightBitsOf(precision) > weightBitsOf(tooLarge.back())) break;
            const Trial whole = runTrial(precision, precision, {});
            if (!fits(whole.bytes)) tooLarge.push_back(precision);
            if (!whole.problem.empty()) problem = whole.problem;
            if (!whole.problem.empty() || (whole.isIdle && !fits(whole.bytes))) continue;
            if (!start || isBetter(whole, *start)) start = whole;
        }
        if (!start) {
            result_.endWithout(problem);
            return result_;
        }
        if (start->isIdle) {
            result_.endInFp32(*start);
            return result_;
        }
        Trial best = *start;
        std::erase_if(tooLarge,
                      [&](Precision precision) { return weightBitsOf(precision) <= weightBitsOf(start->recipe.base); });
        if (!fits(best.bytes) && best.recipe.base == Precision::W4) best = forceAllToW4(best);
        if (fits(start->bytes) && !tooLarge.empty())
            if (Trial mixed = spendRemainingBytes(*start, tooLarge.back()); mixed.isUsable() && isBetter(mixed, best))
                best = std::move(mixed);
        result_.verdict = fits(best.bytes) ? Verdict::Met : Verdict::Missed;
        result_.best = std::move(best);
        return result_;
    }

private:
    uint64_t bytesOf(const Plan& plan) const { return exportedBytes(plan) + result_.options.otherBytes; }
    bool fits(uint64_t bytes) const { return static_cast<double>(bytes) <= result_.options.goal.limit * 1e6; }
    Rank rankOf(const Trial& trial) const { return result_.options.goal.rankOf(trial.score); }
    bool isBetter(const Trial& a, const Trial& b) const {
        return fits(a.bytes) && fits(b.bytes) ? rankOf(a) > rankOf(b) : a.bytes < b.bytes;
    }

    Plan planOf(Precision base, Precision other, const std::vector<NodeId>& excluded) const {
        Recipe recipe = pinned_;
        recipe.base = base;
        for (const NodeId id : excluded)
            recipe.rules.insert(recipe.rules.end() - std::ssize(pinned_.rules), {Rule::By::Node, labels_[id], other});
        return planner_.plan(recipe, progress_);
    }

    /// Scores the model in precision `base`, with the `excluded` layers in precision `other`, and updates the frontier.
    Trial runTrial(Precision base, Precision other, const std::vector<NodeId>& excluded) {
        progress_.report("Trying recipes", result_.trials++, 0);
        const Plan plan = planOf(base, other, excluded);
        Trial trial{plan.recipe,
                    whatIf_.score(plan, feeds_, {.remembers = false}, {progress_.cancelled, {}, progress_.warned}),
                    costs_.of(plan),
                    macShares(plan, costs_.macs())[static_cast<size_t>(base)],
                    excluded,
                    bytesOf(plan)};
        const auto beats = [&](const Trial& a, const Trial& b) { return a.cost <= b.cost && rankOf(a) >= rankOf(b); };
        trial.inspect(plan);
        if (trial.isUsable()) result_.addToFrontier(trial, beats);
        if (partial_) partial_(result_);
        return trial;
    }

    /// Forces 4 bits on the few layers that the `w4` precision would otherwise keep in 8 bits. Returns `whole` if there
    /// are none, or if the result is not usable.
    Trial forceAllToW4(const Trial& whole) {
        const Plan plan = planOf(Precision::W4, Precision::W4, {});
        std::vector<NodeId> widened = liveNodes(source_);
        std::erase_if(widened,
                      [&](NodeId id) { return !plan.decisions[id].isWidened() || plan.decisions[id].isExplicit; });
        if (widened.empty()) return whole;
        Trial trial = runTrial(Precision::W4, Precision::W4, widened);
        trial.excluded.clear();
        return trial.isUsable() ? trial : whole;
    }

    /// Uses the bytes that `start` leaves free to move layers to the precision `higher`, those with the most noise per
    /// weight first. Returns `start` if no layer fits.
    Trial spendRemainingBytes(const Trial& start, Precision higher) {
        const Precision base = start.recipe.base;
        std::vector<LayerSensitivity> ranked = rankSensitivity(whatIf_, start.recipe, planner_, base,
                                                               feedsToRankOn(whatIf_, records_, feeds_), {}, progress_)
                                                   .ranked;
        const Plan whole = planOf(base, base, {});
        std::erase_if(ranked, [&](const LayerSensitivity& layer) {
            return whole.decisions[layer.node].isExplicit || whole.decisions[layer.node].precision == higher;
        });
        std::ranges::stable_sort(ranked, std::greater(), [&](const LayerSensitivity& layer) {
            return layer.harmFor(costs_.weightOf(layer.node));
        });
        // The bytes that each layer adds are only an estimate. If the export turns out too large, the budget is reduced
        // and the layers are chosen again, until the export fits.
        const double extraBytesPerWeight = (weightBitsOf(higher) - weightBitsOf(base)) / 8.0;
        for (double budget = result_.options.goal.limit * 1e6 - static_cast<double>(start.bytes); budget > 0;) {
            std::vector<NodeId> promoted;
            double spent = 0;
            for (const LayerSensitivity& layer : ranked) {
                if (spent + extraBytesPerWeight * costs_.weightOf(layer.node) > budget) continue;
                spent += extraBytesPerWeight * costs_.weightOf(layer.node);
                promoted.push_back(layer.node);
            }
            if (promoted.empty()) break;
            const uint64_t bytes = bytesOf(planOf(base, higher, promoted));
            if (fits(bytes)) return runTrial(base, higher, promoted);
            budget = spent - std::min(static_cast<double>(bytes) - result_.options.goal.limit * 1e6, spent / 4) - 1;
        }
        return start;
    }

    WhatIf& whatIf_;
    const Model& source_;
    const Recipe& pinned_;
    Planner& planner_;
    const Records* records_;
    const Feeds& feeds_;
    const std::function<void(const Tuning&)>& partial_;
    const Progress& progress_;
    CostModel costs_;
    IdVector<NodeId, std::string> labels_;
    Tuning result_;
};

}  // namespace

Tuning tuneForSize(WhatIf& whatIf, const Recipe& pinned, Planner& planner, const TuneOptions& options,
                   const Feeds& feeds, const std::function<void(const Tuning&)>& partial, const Progress& progress) {
    return SizeSearch(whatIf, pinned, planner, options, feeds, partial, progress).run();
}

}  // namespace ql
