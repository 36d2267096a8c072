#include "core/analysis/tune_quality.h"

#include <ranges>

#include "core/analysis/overfitted_layers.h"
#include "core/analysis/sensitivity.h"
#include "core/model/labels.h"
#include "core/quant/decide/choose.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// Orders layers greedily for exclusion, assuming that their noises add up at each output. Each next layer is the one
/// that removes the most excess noise, divided by `weightOf` that layer. Noise is in excess where it keeps an output
/// below `least`, the required quality in dB.
std::vector<NodeId> orderByNoiseRemoved(std::vector<LayerSensitivity> remaining, const Goal& goal, double least,
                                        const std::function<double(NodeId)>& weightOf) {
    const auto noiseOf = [&](const LayerSensitivity& layer, size_t output) {
        if (goal.goesByDivergence(layer.score))
            return output == 0 ? std::min(layer.score.divergence.kl().value_or(0), 1e6) : 0;
        if (output >= layer.score.outputs.size()) return 0.0;
        const Difference& error = layer.score.outputs[output];
        return error.noise > 0 ? std::min(error.noise / error.signal, 1e6) : 0;
    };
    std::vector<double> noises(1);
    for (const LayerSensitivity& layer : remaining) noises.resize(std::max(noises.size(), layer.score.outputs.size()));
    for (const LayerSensitivity& layer : remaining)
        for (size_t output = 0; output < noises.size(); ++output) noises[output] += noiseOf(layer, output);
    std::vector<NodeId> order;
    for (double allowed = noiseAt(least); !remaining.empty();) {
        // The sum is only an estimate. So keep the allowed noise below it, and go on ordering after the goal seems met.
        allowed = std::min(allowed, 0.9 * std::ranges::max(noises));
        const auto next = std::ranges::max_element(remaining, {}, [&](const LayerSensitivity& layer) {
            double removed = 0;
            for (size_t output = 0; output < noises.size(); ++output)
                removed += std::clamp(noises[output] - allowed, 0.0, noiseOf(layer, output));
            return removed / weightOf(layer.node);
        });
        for (size_t output = 0; output < noises.size(); ++output) noises[output] -= noiseOf(*next, output);
        order.push_back(next->node);
        remaining.erase(next);
    }
    return order;
}

/// The search for the cheapest recipe that meets a goal of quality. To "exclude" a layer is to move it from the base
/// precision to a higher one.
class QualitySearch {
public:
    QualitySearch(WhatIf& whatIf, const Recipe& pinned, Planner& planner, const TuneOptions& options,
                  const MeasuredTimes* measured, Feeds feeds, const std::function<void(const Tuning&)>& partial,
                  const Progress& progress)
        : whatIf_(whatIf),
          source_(*whatIf.source()),
          userRules_(pinned.rules),
          planner_(planner),
          records_(planner.records()),
          feeds_(std::move(feeds)),
          partial_(partial),
          progress_(progress),
          costs_(source_, records_, options.cost, measured),
          labels_(nodeLabels(source_)),
          settings_(pinned),
          result_{options} {}

    Tuning run() {
        // The allowed precisions, the cheapest first.
        std::vector<Precision> ladder = result_.options.allowed;
        if (result_.options.cost != Cost::Measured)
            std::ranges::sort(ladder, {}, [&](Precision precision) {
                return std::pair(result_.options.cost == Cost::Size ? weightBitsOf(precision) : 0,
                                 presetOf(precision).relativeTime);
            });
        settings_.base = ladder.front();
        if (ladder.size() > 1) excludeTo(ladder[1]);
        Trial start = runTrial({});
        while (start.isIdle && ladder.size() > 1 && ladder[1] != Precision::Fp32) {  // no node can use this one
            ladder.erase(ladder.begin());
            settings_.base = ladder.front();
            start = runTrial({});
        }
        if (isMet(start)) return finish(start);
        if (!refined_) {
            start = tryRecovery(std::move(start));
            if (isMet(start)) return finish(start);
            if (settings_.base != Precision::Fp32) ranked_ = rank();
            if (settings_.base == Precision::Int8) start = refineRanges(tryMethods(start));
            refined_ = settings_;
        }
        if (isMet(start)) return finish(start);

        std::vector<NodeId> order(ranked_.size());
        std::ranges::transform(ranked_, order.begin(), &LayerSensitivity::node);
        for (const Precision higher : std::span(ladder).subspan(1)) {
            excludeTo(higher);
            if (isMet(runTrial(order))) return finish(findLayersToExclude(order, start));
            // Excluding every ranked layer was not enough, so the harm may come from nodes that were not ranked.
            settings_.base = higher;
            if (Trial whole = runTrial({}); isMet(whole)) return finish(whole);
            settings_.base = ladder.front();
        }
        return finishWithNearest();
    }

    /// Searches again for a better recipe than one that scored `searched`, but missed the goal with `heldOut`. It aims
    /// higher with each of the `searches` so far. The sensitivity ranking and the refined ranges are reused.
    Tuning runAgainAfter(const Score& searched, const Score& heldOut, int searches) {
        const Goal& goal = result_.options.goal;
        if (const double drop = goal.figureOf(searched); goal.isOfUserMetric && drop > 0) {
            // SQNR may count outputs that the user's metric ignores, so lower the drop itself by what was missed.
            leastMargin_ = goal.marginOf(drop) - goal.marginOf(goal.figureOf(heldOut)) + 0.05 * searches * goal.limit;
            leastMargin_ = std::min(leastMargin_, goal.limit);
        } else {
            // For a goal in dB or KL, add what the held-out feeds fell short by, and a small margin. For other goals,
            // add 3 dB for each search so far, where 3 dB halves the noise.
            const std::optional<double> needed = goal.leastQuality();
            leastQuality_ = goal.qualityOf(searched) +
                            (needed ? 0.25 * searches + *needed - goal.qualityOf(heldOut) : 3.0 * searches);
        }
        return runAgain();
    }

    /// Searches again with the same aim, but without the layers that do much worse on feeds that calibration has not
    /// seen. Returns nothing if there are none.
    std::optional<Tuning> runWithoutOverfittedLayers(const Tuning& found, Planner& withoutHoldout) {
        if (result_.options.allowed.size() < 2) return std::nullopt;
        overfitted_ = findOverfittedLayers(whatIf_, found, planner_, withoutHoldout, costs_, progress_);
        if (overfitted_.empty()) return std::nullopt;
        std::erase_if(ranked_, [&](const LayerSensitivity& layer) { return isOverfitted(layer.node); });
        return runAgain();
    }

private:
    bool isOverfitted(NodeId id) const { return std::ranges::count(overfitted_, id) > 0; }

    void excludeTo(Precision higher) {
        higher_ = higher;
        decisionsInHigher_ = choosePrecisions(source_, withBase(settings_, higher), records_);
    }

    Tuning runAgain() {
        result_ = {.options = result_.options, .wasRepeated = true, .trials = result_.trials};
        nearest_.reset();
        settings_ = refined_.value_or(settings_);
        return run();
    }

    double marginOf(const Trial& trial) const {
        const Goal& goal = result_.options.goal;
        return goal.marginOf(goal.figureOf(trial.score));
    }
    double qualityOf(const Trial& trial) const { return result_.options.goal.qualityOf(trial.score); }
    /// Whether the trial meets the goal. A trial that quantizes nothing can meet it too, so that excluding every layer
    /// gives the search an upper bound. finish() never returns such a trial as meeting the goal.
    bool isMet(const Trial& trial) const {
        const Goal& goal = result_.options.goal;
        return trial.problem.empty() && goal.isReachedBy(goal.figureOf(trial.score)) &&
               qualityOf(trial) >= leastQuality_ && marginOf(trial) >= leastMargin_;
    }

    /// Scores the current settings with these layers excluded, and updates the frontier and `nearest_`. An excluded
    /// layer gets `higher_` where that is valid and safe, and otherwise FP32.
    Trial runTrial(std::vector<NodeId> excluded) {
        for (const NodeId id : overfitted_)
            if (std::ranges::count(excluded, id) == 0) excluded.push_back(id);
        Trial trial{settings_};
        trial.excluded = excluded;
        trial.recipe.rules.clear();
        for (const NodeId id : excluded)
            trial.recipe.rules.push_back(
                {Rule::By::Node, labels_[id], decisionsInHigher_[id].precision == higher_ ? higher_ : Precision::Fp32});
        trial.recipe.rules.insert(trial.recipe.rules.end(), userRules_.begin(), userRules_.end());
        const Plan plan = planner_.planBySite(trial.recipe, progress_);
        Recipe sorted = trial.recipe;
        std::sort(sorted.rules.begin(), sorted.rules.begin() + std::ssize(excluded),
                  [](const Rule& a, const Rule& b) { return a.pattern < b.pattern; });
        const std::string key = recipeText(sorted);
        if (!scores_.contains(key)) {
            progress_.report("Trying recipes", result_.trials++, 0);
            scores_[key] = whatIf_.score(plan, feeds_, {.remembers = scores_.empty()},
                                         {progress_.cancelled, {}, progress_.warned});
        }
        trial.score = scores_.at(key);
        trial.cost = costs_.of(plan);
        trial.share = macShares(plan, costs_.macs())[static_cast<size_t>(trial.recipe.base)];
        trial.inspect(plan);
        if (!trial.problem.empty()) problem_ = trial.problem;
        if (!trial.isUsable()) return trial;
        if (!nearest_ || isNearer(trial, *nearest_)) nearest_ = trial;
        addToFrontier(trial);
        return trial;
    }

    bool isNearer(const Trial& a, const Trial& b) const {
        if (isMet(a) != isMet(b)) return isMet(a);
        return isMet(a) || marginOf(a) == marginOf(b) ? a.cost < b.cost : marginOf(a) > marginOf(b);
    }

    void addToFrontier(const Trial& trial) {
        const auto beats = [&](const Trial& a, const Trial& b) {
            // A trial that is estimated to cost no less than FP32 is beaten only by one that also quantizes as many
            // MACs. A user who quantizes anyway still wants to see those choices.
            return a.cost <= b.cost && marginOf(a) >= marginOf(b) && (b.cost < 1 || a.share >= b.share);
        };
        if (result_.addToFrontier(trial, beats) && partial_) partial_(result_);
    }

    /// Returns the layers that the search may exclude, the most sensitive first. Layers that the user's rules decide
    /// are left out.
    std::vector<LayerSensitivity> rank() {
        const Feeds some = feedsToRankOn(whatIf_, records_, feeds_);
        std::vector<LayerSensitivity> ranked = rankSensitivity(whatIf_, settings_, planner_, settings_.base, some,
                                                               rankingForSearch(settings_), {}, progress_)
                                                   .ranked;
        const auto decisions = choosePrecisions(source_, settings_, records_);
        std::erase_if(ranked, [&](const LayerSensitivity& layer) {
            return decisions[layer.node].isExplicit || isOverfitted(layer.node);
        });
        std::ranges::stable_sort(
            ranked, {}, [&](const LayerSensitivity& layer) { return result_.options.goal.rankOf(layer.score); });
        return ranked;
    }

    /// Scores `settings`, and adopts them as the current settings and as `best` if they meet the goal or are clearly
    /// better than `best`.
    void adoptIfBetter(const Recipe& settings, Trial& best) {
        constexpr double kLeastGain = 0.2;  // in dB; a smaller gain may be chance
        const Recipe before = std::exchange(settings_, settings);
        Trial trial = runTrial({});
        const Goal& goal = result_.options.goal;
        const bool losesMore = goal.rankOf(trial.score).change < goal.rankOf(best.score).change;
        if (isMet(trial) || (qualityOf(trial) > qualityOf(best) + kLeastGain && !losesMore)) {
            best = std::move(trial);
        } else {
            settings_ = before;
        }
    }

    /// Tries higher levels of recovery, and returns the best trial.
    Trial tryRecovery(Trial best) {
        // Recovery::Best is slow, so it is tried only if the goal is within this many dB.
        constexpr double kMostGainOfBest = 2;
        if (!result_.options.mayRaiseRecovery || !hasIntegerWeights(settings_.base)) return best;
        for (const Recovery level : {Recovery::Auto, Recovery::Best}) {
            const bool isFar =
                level == Recovery::Best &&
                (qualityOf(best) + kMostGainOfBest < result_.options.goal.leastQuality().value_or(-HUGE_VAL) ||
                 !mayGainFromBestRecovery(planner_.planBySite(settings_, progress_), records_));
            Recipe settings = settings_;
            settings.recovery = level;
            if (level > settings_.recovery && !isFar && !isMet(best)) adoptIfBetter(settings, best);
        }
        return best;
    }

    /// Whether the ranges already have the least estimated effect on the outputs, so that no other method can help.
    bool hasRangesFromGradients() const {
        return settings_.calibration.method == Method::Mse && settings_.recovery != Recovery::None &&
               std::ranges::all_of(ranked_, &LayerSensitivity::isEstimate);
    }

    /// Tries the other calibration methods, and returns the best trial.
    Trial tryMethods(Trial best) {
        const Method given = settings_.calibration.method;
        for (const Method method : {Method::Mse, Method::Percentile, Method::MinMax, Method::Entropy}) {
            Recipe settings = settings_;
            settings.calibration.method = method;
            if (method != given && !isMet(best) && !hasRangesFromGradients()) adoptIfBetter(settings, best);
        }
        return best;
    }

    /// Tries other calibration methods on single tensors of the most sensitive layers, and returns the best trial.
    Trial refineRanges(Trial best) {
        constexpr size_t kLayersTried = 6;
        if (hasRangesFromGradients()) return best;
        for (const TensorId id : tunableTensorsOf(std::span(ranked_).first(std::min(kLayersTried, ranked_.size())))) {
            const Statistics& statistics = records_->find(id)->statistics;
            std::vector tried{chooseRange(statistics, settings_.calibration, settings_.isSymmetric())};
            for (const Calibration& other : {Calibration{Method::MinMax}, {Method::Mse}, {Method::Percentile, 99.99}}) {
                const Range range = chooseRange(statistics, other, settings_.isSymmetric());
                const auto isNear = [&](Range each) {
                    return std::abs(each.low - range.low) + std::abs(each.high - range.high) <=
                           0.1 * (each.high - each.low);
                };
                if (isMet(best) || std::ranges::any_of(tried, isNear)) continue;
                Recipe settings = settings_;
                settings.ranges[tensorLabels_[id]] = tried.emplace_back(range);
                adoptIfBetter(settings, best);
            }
        }
        return best;
    }

    /// Returns the inputs and outputs of these layers that have a static range, except where the recipe already sets
    /// it.
    std::set<TensorId> tunableTensorsOf(std::span<const LayerSensitivity> layers) {
        tensorLabels_ = tensorLabels(source_);
        const FusedGroups groups = fusedGroupsOf(source_);
        const Plan plan = planner_.planBySite(settings_, progress_);
        std::set<TensorId> tensors;
        for (const LayerSensitivity& layer : layers)
            for (const TensorId id : {source_[layer.node].input(0), source_[layer.node].input(1),
                                      source_[groups.of(layer.node).back()].output()})
                if (plan.quantizers.contains(id) && !settings_.ranges.contains(tensorLabels_[id])) tensors.insert(id);
        return tensors;
    }

    /// Returns the noise that the goal allows, in the unit of the ranking. It is nothing for a goal of another kind.
    std::optional<double> allowedNoise() const {
        const std::optional<double> least = result_.options.goal.leastQuality();
        if (!least && leastQuality_ == -HUGE_VAL) return std::nullopt;
        return noiseAt(std::max(least.value_or(-HUGE_VAL), leastQuality_));
    }
    double noiseOf(const Trial& trial) const { return noiseAt(qualityOf(trial)); }

    /// Returns the shortest prefix of `order` whose exclusion meets the goal, or else all of it. It assumes that
    /// excluding more layers never lowers the quality, which is seldom wrong.
    ///
    /// Each trial is where the layers' sensitivities predict the goal to be met, once they are scaled to the noise of
    /// the last trial. Every third is a plain bisection, which bounds the cost of poor predictions.
    Trial excludeShortestPrefix(const std::vector<NodeId>& order, const Trial& start) {
        std::vector<double> remaining(order.size() + 1);  // the summed sensitivities after each prefix
        for (size_t i = order.size(); i-- > 0;) remaining[i] = remaining[i + 1] + sensitivityOf(order[i]);
        std::optional<Trial> best;
        double scale = noiseOf(start) / remaining[0];
        for (size_t low = 1, high = order.size(), step = 1; low < high; ++step) {
            size_t count = low + (high - low) / 3;
            if (const std::optional<double> allowed = allowedNoise(); allowed && step % 3 != 0)
                for (count = low; count + 1 < high && scale * remaining[count] > *allowed;) ++count;
            Trial trial = runTrial({order.begin(), order.begin() + static_cast<int64_t>(count)});
            scale = noiseOf(trial) / remaining[count];
            std::tie(low, high) = isMet(trial) ? std::pair(low, count) : std::pair(count + 1, high);
            if (isMet(trial)) best = std::move(trial);
        }
        return best ? *best : runTrial(order);
    }

    double sensitivityOf(NodeId id) const {
        return std::ranges::find(ranked_, id, &LayerSensitivity::node)->score.noise();
    }

    /// Quantizes excluded layers again where the goal can spare them, those that cost the most to exclude first. A
    /// small model gets a trial for each. A large one gets a few, for the layers that are least sensitive for their
    /// cost.
    Trial prune(Trial best) {
        constexpr double kMacsToSpend = 1e12;
        const double macs = totalMacs(costs_.macs());
        const auto most =
            static_cast<size_t>(std::clamp(kMacsToSpend / macs / static_cast<double>(feeds_.size()), 2.0, 64.0));
        std::vector<NodeId> candidates = best.excluded;
        std::erase_if(candidates, std::bind_front(&QualitySearch::isOverfitted, this));
        std::ranges::stable_sort(candidates, {}, [&](NodeId id) { return sensitivityOf(id) / costs_.weightOf(id); });
        candidates.resize(candidates.size() > 1 ? std::min(most, candidates.size()) : 0);
        std::ranges::stable_sort(candidates, std::greater(), [&](NodeId id) { return costs_.weightOf(id); });
        for (const NodeId id : candidates) {
            std::vector<NodeId> fewer = best.excluded;
            std::erase(fewer, id);
            if (Trial trial = runTrial(fewer); isMet(trial)) best = std::move(trial);
        }
        return best;
    }

    /// Finds a cheap set of layers to exclude, given that excluding all of `order` meets the goal and that `start`
    /// excludes none. It tries two orders: by sensitivity, which is `order`, and by the excess noise that each layer
    /// removes for its cost.
    Trial findLayersToExclude(const std::vector<NodeId>& order, const Trial& start) {
        std::vector found{excludeShortestPrefix(order, start)};
        if (isMet(found.front())) result_.plainShare = found.front().share;
        const Goal& goal = result_.options.goal;
        const double least = std::max(goal.leastQuality().value_or(qualityOf(found.front())), leastQuality_);
        const std::vector<NodeId> cheapest =
            orderByNoiseRemoved(ranked_, goal, least, [&](NodeId id) { return costs_.weightOf(id); });
        if (cheapest != order) found.push_back(excludeShortestPrefix(cheapest, start));
        std::erase_if(found, [&](const Trial& trial) { return !isMet(trial); });
        if (found.empty()) return runTrial(order);
        if (found.size() > 1 && std::ranges::is_permutation(found[0].excluded, found[1].excluded)) found.pop_back();
        for (Trial& trial : found) trial = prune(trial);
        return chooseFinalTrial(found);
    }

    /// Picks the final trial, which is normally the cheapest. Estimated times are rough, so two more rules apply to
    /// Cost::Time. The trial must keep at least as many MACs in the base precision as Tuning::plainShare, if any trial
    /// does. And among trials within 10% of the lowest cost, the one with the fewest excluded layers wins, since it is
    /// more likely to hold on other samples.
    Trial chooseFinalTrial(std::vector<Trial> found) const {
        constexpr double kNear = 1.1;
        if (result_.options.cost != Cost::Time) return std::ranges::min(found, {}, &Trial::cost);
        const double leastShare =
            std::min(result_.plainShare.value_or(0), std::ranges::max(found, {}, &Trial::share).share);
        std::erase_if(found, [&](const Trial& trial) { return trial.share < leastShare; });
        const double least = std::ranges::min(found, {}, &Trial::cost).cost;
        return std::ranges::min(found, {}, [&](const Trial& trial) {
            return std::tuple(trial.cost > kNear * least, trial.excluded.size(), trial.cost);
        });
    }

    Tuning finishWithNearest() {
        if (nearest_) return finish(*nearest_);
        result_.endWithout(problem_);
        return result_;
    }

    Tuning finish(const Trial& best) {
        if (best.isIdle && result_.options.allowed == std::vector{Precision::Fp32}) {
            result_.endInFp32(best);
            return result_;
        }
        if (best.isIdle) return finishWithNearest();
        result_.best = best;
        result_.verdict = isMet(best) ? Verdict::Unconfirmed : Verdict::Missed;
        return result_;
    }

    WhatIf& whatIf_;
    const Model& source_;
    std::vector<Rule> userRules_;
    Planner& planner_;
    const Records* records_;
    Feeds feeds_;
    const std::function<void(const Tuning&)>& partial_;
    const Progress& progress_;
    CostModel costs_;
    IdVector<NodeId, std::string> labels_;
    IdVector<TensorId, std::string> tensorLabels_;
    Recipe settings_;                // the next trial's recipe, except for its rules
    std::optional<Recipe> refined_;  // the settings once the recovery, the calibration method and the ranges were tuned
    std::vector<LayerSensitivity> ranked_;
    std::vector<NodeId> overfitted_;                // excluded in every trial, and so not in `ranked_`
    Precision higher_ = Precision::Fp32;            // the precision that excluded layers move to
    double leastQuality_ = -HUGE_VAL;               // in dB; an extra requirement in a repeated search
    double leastMargin_ = -HUGE_VAL;                // the same, for Goal::marginOf()
    IdVector<NodeId, Decision> decisionsInHigher_;  // the decisions with `higher_` as the base precision
    std::optional<Trial> nearest_;         // the cheapest usable trial that meets the goal, or else the closest to it
    std::string problem_;                  // the latest Trial::problem that was not empty
    std::map<std::string, Score> scores_;  // by the recipe, so that no trial is run twice
    Tuning result_;
};

}  // namespace

Tuning tuneForQuality(WhatIf& whatIf, const Recipe& pinned, Planner& planner, Planner* withoutHoldout,
                      const TuneOptions& options, const MeasuredTimes* measured, const Feeds& feeds,
                      const std::function<Tuning(Tuning)>& checkOnHoldout,
                      const std::function<void(const Tuning&)>& partial, const Progress& progress) {
    // Each repeated search is steered by the held-out feeds, which makes them a less independent check.
    constexpr int kMostSearches = 4;
    const Goal& goal = options.goal;
    QualitySearch search(whatIf, pinned, planner, options, measured, feeds, partial, progress);
    Tuning tuning = checkOnHoldout(search.run());
    if (tuning.verdict == Verdict::Missed && tuning.best && withoutHoldout != nullptr &&
        goal.isReachedBy(goal.figureOf(tuning.best->score)))
        if (std::optional<Tuning> again = search.runWithoutOverfittedLayers(tuning, *withoutHoldout);
            again && again->verdict != Verdict::Missed)
            tuning = checkOnHoldout(std::move(*again));
    for (int searches = 1; searches < kMostSearches && tuning.verdict == Verdict::Missed && tuning.best &&
                           tuning.heldOut && goal.isReachedBy(goal.figureOf(tuning.best->score));
         ++searches) {
        Tuning again = search.runAgainAfter(tuning.best->score, tuning.heldOut->score, searches);
        if (again.verdict == Verdict::Missed) break;
        tuning = checkOnHoldout(std::move(again));
    }
    return tuning;
}

}  // namespace ql
