#include "core/analysis/tune_size.h"

#include "core/analysis/format_choices.h"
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
            // Rounding alone shows that a precision is much too large, and saves solving it.
            if (start && !fits(bytesOf(planner_.sketch(withRules(precision, {}))) * 9 / 10)) {
                tooLarge.push_back(precision);
                continue;
            }
            const Trial whole = runTrial(planner_.planBySite(withRules(precision, {}), progress_));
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
        if (!fits(best.bytes) || !tooLarge.empty())
            if (Trial mixed = chooseFormats(*start, tooLarge.empty() ? std::nullopt : std::optional(tooLarge.back()));
                mixed.isUsable() && isBetter(mixed, best))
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

    /// The user's own rules come last, so that they win.
    Recipe withRules(Precision base, const std::vector<Rule>& rules) const {
        Recipe recipe = pinned_;
        recipe.base = base;
        recipe.rules.insert(recipe.rules.begin(), rules.begin(), rules.end());
        return recipe;
    }

    /// Scores the plan, and updates the frontier. `excluded` are the layers that were given a higher precision.
    Trial runTrial(const Plan& plan, const std::vector<NodeId>& excluded = {}) {
        progress_.report("Trying recipes", result_.trials++, 0);
        Trial trial{plan.recipe,
                    whatIf_.score(plan, feeds_, {.remembers = false}, {progress_.cancelled, {}, progress_.warned}),
                    costs_.of(plan),
                    macShares(plan, costs_.macs())[static_cast<size_t>(plan.recipe.base)],
                    excluded,
                    bytesOf(plan)};
        const auto beats = [&](const Trial& a, const Trial& b) { return a.cost <= b.cost && rankOf(a) >= rankOf(b); };
        trial.inspect(plan);
        if (trial.isUsable()) result_.addToFrontier(trial, beats);
        if (partial_) partial_(result_);
        return trial;
    }

    /// Gives each layer the format that makes the most of the goal's bytes. If nothing fits, it gives the smallest.
    Trial chooseFormats(const Trial& start, std::optional<Precision> higher) {
        const Precision base = start.recipe.base;
        const Ranking by = rankingForSearch(pinned_);
        const Sensitivity ranking = rankSensitivity(whatIf_, start.recipe, planner_, base,
                                                    feedsToRankOn(whatIf_, records_, feeds_), by, {}, progress_);
        const FormatChoices choices(planner_.planBySite(start.recipe, progress_), ranking, higher, records_,
                                    planner_.estimatorFor(start.recipe, progress_));
        // The layers' bytes are only an estimate. While the export is too large, the budget shrinks by its excess.
        const double limit = result_.options.goal.limit * 1e6;
        const double least = -limit - static_cast<double>(start.bytes);
        for (double budget = limit - static_cast<double>(start.bytes);;) {
            const std::vector<size_t> chosen = solveKnapsack(choices.options, budget);
            std::vector<Rule> rules;
            std::vector<NodeId> raised;
            double spent = 0;
            for (size_t i = 0; i < chosen.size(); ++i) {
                const FormatChoices::Layer& layer = choices.layers[i];
                spent += choices.options[i][chosen[i]].bytes;
                if (chosen[i] == layer.given) continue;
                for (const NodeId id : layer.nodes)
                    rules.push_back({Rule::By::Node, labels_[id], layer.formats[chosen[i]]});
                if (layer.formats[chosen[i]].precision != base) raised.push_back(layer.nodes[0]);
            }
            if (rules.empty() && (fits(start.bytes) || chosen == solveKnapsack(choices.options, least))) return start;
            const Plan plan = planner_.planBySite(withRules(base, rules), progress_);
            const double excess = static_cast<double>(bytesOf(plan)) - limit;
            if (excess <= 0 || chosen == solveKnapsack(choices.options, least)) return runTrial(plan, raised);
            budget = spent - excess;
        }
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
