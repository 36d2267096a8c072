#include "core/analysis/tune.h"

#include <ranges>

#include "core/analysis/sensitivity.h"
#include "core/analysis/tune_measured.h"
#include "core/analysis/tune_size.h"
#include "core/model/labels.h"
#include "core/quant/decide/choose.h"
#include "core/quant/decide/range_chooser.h"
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
        const Difference& error = layer.score.outputs[output];
        return error.noise > 0 ? std::min(error.noise / error.signal, 1e6) : 0;
    };
    std::vector<double> noises(remaining.empty() ? 0 : remaining.front().score.outputs.size());
    for (const LayerSensitivity& layer : remaining)
        for (size_t output = 0; output < noises.size(); ++output) noises[output] += noiseOf(layer, output);
    std::vector<NodeId> order;
    for (double allowed = std::pow(10, -least / 10); !remaining.empty();) {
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
        Trial start = runTrial({});
        while (start.isIdle && ladder.size() > 1 && ladder[1] != Precision::Fp32) {  // no node can use this one
            ladder.erase(ladder.begin());
            settings_.base = ladder.front();
            start = runTrial({});
        }
        if (isMet(start)) return finish(start);
        if (!unrefined_) {
            start = tryRecovery(std::move(start));
            if (isMet(start)) return finish(start);
            unrefined_ = settings_;
            if (settings_.base != Precision::Fp32) ranked_ = rank();
            if (settings_.base == Precision::Int8) start = refineRanges(tryMethods(start));
        }
        if (isMet(start)) return finish(start);

        std::vector<NodeId> order(ranked_.size());
        std::ranges::transform(ranked_, order.begin(), &LayerSensitivity::node);
        for (const Precision higher : std::span(ladder).subspan(1)) {
            higher_ = higher;
            decisionsInHigher_ = choosePrecisions(source_, withBase(settings_, higher), records_);
            if (isMet(runTrial(order))) return finish(findLayersToExclude(order, ranked_, *unrefined_));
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
        result_ = {.options = result_.options, .wasRepeated = true, .trials = result_.trials};
        nearest_.reset();
        hasRun_ = false;
        settings_ = refined_.value_or(settings_);
        return run();
    }

private:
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
    Trial runTrial(const std::vector<NodeId>& excluded) {
        progress_.report("Trying recipes", result_.trials++, 0);
        Trial trial{settings_};
        trial.excluded = excluded;
        trial.recipe.rules.clear();
        for (const NodeId id : excluded)
            trial.recipe.rules.push_back(
                {Rule::By::Node, labels_[id], decisionsInHigher_[id].precision == higher_ ? higher_ : Precision::Fp32});
        trial.recipe.rules.insert(trial.recipe.rules.end(), userRules_.begin(), userRules_.end());
        const Plan plan = planner_.plan(trial.recipe, progress_);
        trial.score = whatIf_.score(plan, feeds_, {.remembers = !std::exchange(hasRun_, true)},
                                    {progress_.cancelled, {}, progress_.warned});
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
        std::vector<LayerSensitivity> ranked =
            rankSensitivity(whatIf_, settings_, planner_, settings_.base, some, {}, progress_).ranked;
        const auto decisions = choosePrecisions(source_, settings_, records_);
        std::erase_if(ranked, [&](const LayerSensitivity& layer) { return decisions[layer.node].isExplicit; });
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
            const bool isFar = level == Recovery::Best && qualityOf(best) + kMostGainOfBest <
                                                              result_.options.goal.leastQuality().value_or(-HUGE_VAL);
            Recipe settings = settings_;
            settings.recovery = level;
            if (level > settings_.recovery && !isFar && !isMet(best)) adoptIfBetter(settings, best);
        }
        return best;
    }

    /// Tries the other calibration methods, and returns the best trial.
    Trial tryMethods(Trial best) {
        const Method given = settings_.calibration.method;
        for (const Method method : {Method::Mse, Method::Percentile, Method::MinMax, Method::Entropy}) {
            Recipe settings = settings_;
            settings.calibration.method = method;
            if (method != given && !isMet(best)) adoptIfBetter(settings, best);
        }
        return best;
    }

    /// Tries other calibration methods on single tensors of the most sensitive layers, and returns the best trial.
    Trial refineRanges(Trial best) {
        constexpr size_t kLayersTried = 6;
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
        const Plan plan = planner_.plan(settings_, progress_);
        std::set<TensorId> tensors;
        for (const LayerSensitivity& layer : layers)
            for (const TensorId id : {source_[layer.node].input(0), source_[layer.node].input(1),
                                      source_[groups.of(layer.node).back()].output()})
                if (plan.quantizers.contains(id) && !settings_.ranges.contains(tensorLabels_[id])) tensors.insert(id);
        return tensors;
    }

    /// Excludes longer and longer prefixes of `order`, and returns the first trial that meets the goal, or else the
    /// last. The prefix of a long order grows by several layers at a time.
    Trial excludeByScan(const std::vector<NodeId>& order) {
        const size_t stride = 1 + order.size() / 64;
        for (size_t count = stride;; count += stride) {
            Trial trial =
                runTrial({order.begin(), order.begin() + static_cast<int64_t>(std::min(count, order.size()))});
            if (isMet(trial) || count >= order.size()) return trial;
        }
    }

    /// Like excludeByScan(), but takes fewer trials. Bisection assumes that excluding more layers never lowers the
    /// quality, which is seldom wrong.
    Trial excludeByBisection(const std::vector<NodeId>& order) {
        std::optional<Trial> best;
        for (size_t low = 1, high = order.size(); low < high;) {
            const size_t count = low + (high - low) / 3;
            Trial trial = runTrial({order.begin(), order.begin() + static_cast<int64_t>(count)});
            std::tie(low, high) = isMet(trial) ? std::pair(low, count) : std::pair(count + 1, high);
            if (isMet(trial)) best = std::move(trial);
        }
        return best ? *best : runTrial(order);
    }

    /// Tries to quantize the excluded layers again, those that cost the most to exclude first.
    Trial prune(const Trial& best) {
        constexpr size_t kMostTried = 64;
        std::vector<NodeId> candidates = best.excluded;
        std::ranges::stable_sort(candidates, std::greater(), [&](NodeId id) { return costs_.weightOf(id); });
        candidates.resize(std::min(kMostTried, candidates.size()));
        return quantizeAgain(best, candidates);
    }

    /// Quantizes each candidate again in turn, and keeps the change if the goal is still met.
    Trial quantizeAgain(Trial best, const std::vector<NodeId>& candidates) {
        for (const NodeId id : candidates) {
            std::vector<NodeId> fewer = best.excluded;
            std::erase(fewer, id);
            if (Trial trial = runTrial(fewer); isMet(trial)) best = std::move(trial);
        }
        return best;
    }

    /// Finds a cheap set of layers to exclude, given that excluding all of `order` meets the goal. It tries three
    /// orders: by sensitivity, which is `order`; by the excess noise that each layer removes; and by that noise per
    /// unit of cost. `unrefined` holds the settings from before the calibration method and the ranges were tuned.
    Trial findLayersToExclude(const std::vector<NodeId>& order, const std::vector<LayerSensitivity>& ranked,
                              const Recipe& plain) {
        // Ranges that helped with every layer quantized may not help once the most sensitive layers are excluded. So
        // start with the unrefined settings, and then compare the refined ones.
        refined_ = std::exchange(settings_, plain);
        std::vector found{excludeByScan(order)};
        if (isMet(found.front())) result_.plainShare = found.front().share;
        settings_ = *refined_;
        if (settings_ != plain)
            if (Trial other = excludeByBisection(order);
                !isMet(found[0]) || other.excluded.size() <= found[0].excluded.size())
                found[0] = std::move(other);

        const Goal& goal = result_.options.goal;
        const double least = std::max(goal.leastQuality().value_or(qualityOf(found.front())), leastQuality_);
        const std::vector<NodeId> fewest = orderByNoiseRemoved(ranked, goal, least, [](NodeId) { return 1; });
        const std::vector<NodeId> cheapest =
            orderByNoiseRemoved(ranked, goal, least, [&](NodeId id) { return costs_.weightOf(id); });
        if (fewest != order)
            if (Trial other = excludeByBisection(fewest);
                !isMet(found[0]) ||
                (other.excluded.size() < found[0].excluded.size() && other.share >= result_.plainShare))
                found[0] = std::move(other);
        if (cheapest != order && cheapest != fewest) found.push_back(excludeByBisection(cheapest));
        std::erase_if(found, [&](const Trial& trial) { return !isMet(trial); });
        for (Trial& trial : found) {
            settings_ = trial.recipe;
            trial = prune(trial);
        }
        // Excluding one more of the sensitive layers may allow several of the less sensitive ones to be quantized
        // again.
        constexpr size_t kTraded = 3;
        const Trial chosen = chooseFinalTrial(found);
        settings_ = chosen.recipe;
        const auto isExcluded = [&](NodeId id) { return std::ranges::count(chosen.excluded, id) > 0; };
        std::vector<NodeId> mildest(fewest.rbegin(), fewest.rend());
        std::erase_if(mildest, std::not_fn(isExcluded));
        mildest.resize(std::min(mildest.size(), 2 * kTraded));
        for (const NodeId id : fewest | std::views::filter(std::not_fn(isExcluded)) |
                                   std::views::take(mildest.size() > kTraded ? kTraded : 0)) {
            std::vector<NodeId> more = chosen.excluded;
            more.push_back(id);
            if (Trial trial = runTrial(more); isMet(trial)) found.push_back(quantizeAgain(std::move(trial), mildest));
        }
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
    Recipe settings_;  // the next trial's recipe, except for its rules
    /// The settings before and after the calibration method and the ranges were tuned.
    std::optional<Recipe> unrefined_, refined_;
    std::vector<LayerSensitivity> ranked_;
    Precision higher_ = Precision::Fp32;            // the precision that excluded layers move to
    double leastQuality_ = -HUGE_VAL;               // in dB; an extra requirement in a repeated search
    double leastMargin_ = -HUGE_VAL;                // the same, for Goal::marginOf()
    IdVector<NodeId, Decision> decisionsInHigher_;  // the decisions with `higher_` as the base precision
    std::optional<Trial> nearest_;  // the cheapest usable trial that meets the goal, or else the closest to it
    std::string problem_;           // the latest Trial::problem that was not empty
    bool hasRun_ = false;           // only a search's first trial caches its intermediate activations
    Tuning result_;
};

/// Records in `tuning` where the recipe that was found differs from the given one in its calibration method, its level
/// of recovery and its ranges.
void listChangedSettings(Tuning& tuning, const Recipe& given, const Recipe& found, const WhatIf& whatIf,
                         Planner& planner) {
    if (found.calibration.method != given.calibration.method) tuning.methodBefore = given.calibration.method;
    if (found.recovery != given.recovery) tuning.recoveryBefore = given.recovery;
    if (found.ranges == given.ranges) return;
    Recipe calibrated = found;
    calibrated.ranges = given.ranges;
    const Model& source = *whatIf.source();
    const RangeChooser chooser(source, source, calibrated, *planner.records(), *whatIf.engine().store,
                               planner.sketch(found).fisher.get());
    const auto labels = tensorLabels(source);
    for (const TensorId id : labels.ids())
        if (found.ranges.contains(labels[id]) && !given.ranges.contains(labels[id]))
            tuning.ranges.push_back({labels[id], chooser.rangeOf(id), found.ranges.at(labels[id])});
}

void judgeOnTestSet(Tuning& tuning, const Recipe& found, const Judging& test, const WhatIf& searched, Planner& planner,
                    const Progress& progress) {
    const Goal& goal = tuning.options.goal;
    const bool lacksLabels = goal.kind == Goal::Kind::Drop && !goal.isOfUserMetric && !test.samples.labelsOf;
    if (goal.kind == Goal::Kind::Size || lacksLabels) return;
    WhatIf whatIf(searched.source(), test.samples, searched.engine(), ActivationCache(0));
    whatIf.judgeBy(test.metric, true);
    tuning.tested =
        confirm(goal, whatIf, planner.plan(found, progress), firstFeeds(test.samples.count), test, progress);
    if (tuning.verdict == Verdict::Met || tuning.verdict == Verdict::Unconfirmed)
        tuning.verdict = tuning.tested->verdictFor(goal);
}

}  // namespace

void Trial::inspect(const Plan& plan) {
    isIdle = !plan.changesAnything();
    const auto fatal = std::ranges::find_if(plan.problems, &Problem::isFatal);
    problem = fatal != plan.problems.end() ? fatal->sentence : "";
}

void Tuning::endWithout(const std::string& problem) {
    obstacle = problem.empty() ? "no node was quantized: none can take any of the allowed precisions"
                               : "no quantized recipe that was tried is fit to deploy. " + problem;
}

void Tuning::endInFp32(Trial idle) {
    idle.recipe.base = Precision::Fp32;
    idle.recipe.rules.clear();  // `export` refuses a recipe that asks for a precision which no node takes
    best = std::move(idle);
    verdict = Verdict::Unquantized;
}

bool Tuning::addToFrontier(const Trial& trial, const std::function<bool(const Trial&, const Trial&)>& beats) {
    if (std::ranges::any_of(frontier, [&](const Trial& other) { return beats(other, trial); })) return false;
    std::erase_if(frontier, [&](const Trial& other) { return beats(trial, other); });
    frontier.insert(std::ranges::lower_bound(frontier, trial.cost, {}, &Trial::cost), trial);
    return true;
}

std::string Tuning::verdictSentence() const {
    const Goal& goal = options.goal;
    if (!best) return obstacle;
    if (verdict == Verdict::Unquantized)
        return goal.kind == Goal::Kind::Size
                   ? formatted("Nothing is quantized, since the model fits as it is: it takes {}",
                               byteText(best->bytes))
                   : "Nothing is quantized";
    if (goal.kind == Goal::Kind::Size)
        return formatted("{}{}",
                         verdict == Verdict::Met ? "The goal is met: the export takes "
                                                 : "The goal is out of reach: the smallest export takes ",
                         byteText(best->bytes));
    if (!goal.isReachedBy(goal.figureOf(best->score)))
        return "The goal is out of reach; this is the nearest recipe that quantizes anything";
    if (tested && tested->verdictFor(goal) == verdict) return tested->sentenceFor(goal);
    if (heldOut) return heldOut->sentenceFor(goal);
    return formatted("The search reached the goal, but under {} inputs are too few to hold any out and tell",
                     kEnoughToHoldOut);
}

std::string Tuning::speedSentence() const {
    const std::string_view runtime = titleOf(options.runtime.kind);
    const std::string plain = best->recipe.quantizesAnything() ? "FP32, but for the nodes that you set" : "FP32";
    if (!latencies)
        return formatted("No quantized recipe is both good enough and faster in {}, so this one is {}", runtime, plain);
    const std::string times = formatted("{:.3f} ms in {}, against FP32's {:.3f} ms", latencies->milliseconds, runtime,
                                        latencies->sourceMilliseconds);
    return latencies->isFaster()
               ? "The recipe takes " + times
               : formatted("The quantized recipe was not clearly faster: it took {}. So this one is {}", times, plain);
}

Recipe calibrationRecipe(const Recipe& recipe, const TuneOptions& options) {
    Recipe widest = recipe;
    widest.base = Precision::Fp32;
    // Calibrating for any precision in this list records everything that the precisions before it need.
    for (const Precision precision : {Precision::W4, Precision::W8, Precision::Int8Dynamic, Precision::Fp8,
                                      Precision::W8A16, Precision::Int8, Precision::Bf16, Precision::Fp16})
        if (std::ranges::count(options.allowed, precision) > 0) widest.base = precision;
    return widest;
}

Tuning tune(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout, const TuneOptions& options,
            const std::function<void(const Tuning&)>& partial, const Progress& progress) {
    Tuning tuning = options.cost == Cost::Measured && options.goal.kind != Goal::Kind::Size
                        ? tuneByTimer(whatIf, recipe, planner, withoutHoldout, options,
                                      Timer::in(options.runtime, whatIf, progress), partial, progress)
                        : searchRecipes(whatIf, recipe, planner, withoutHoldout, options, nullptr, partial, progress);
    if (!tuning.best) fail(ErrorKind::Unmet, "{}", tuning.obstacle);
    if (options.test && !tuning.best->isIdle)
        judgeOnTestSet(tuning, tuning.best->recipe, *options.test, whatIf, planner, progress);
    return tuning;
}

Tuning searchRecipes(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                     const TuneOptions& options, const MeasuredTimes* measured,
                     const std::function<void(const Tuning&)>& partial, const Progress& progress) {
    // Each repeated search is steered by the held-out feeds, which makes them a less independent check.
    constexpr int kMostSearches = 4;
    require(!options.allowed.empty(), "no precision is allowed");
    const Goal& goal = options.goal;
    const Feeds holdout = heldOutFeeds(whatIf.samples().count);
    const auto checkOnHoldout = [&](Tuning found) {
        if (holdout.empty() || !found.best) return found;
        const Plan plan = (withoutHoldout != nullptr ? *withoutHoldout : planner).plan(found.best->recipe, progress);
        found.heldOut = confirm(goal, whatIf, plan, holdout, {whatIf.samples(), recipe.outputs}, progress);
        if (withoutHoldout == nullptr && planner.records() != nullptr)
            found.heldOut->doubt = "the ranges are a capture's, which may have been made from them";
        if (found.verdict == Verdict::Unconfirmed) found.verdict = found.heldOut->verdictFor(goal);
        return found;
    };
    const Feeds feeds = heldOutFeeds(whatIf.samples().count, false);
    if (goal.kind == Goal::Kind::Size)
        return checkOnHoldout(tuneForSize(whatIf, recipe, planner, options, feeds, partial, progress));
    QualitySearch search(whatIf, recipe, planner, options, measured, feeds, partial, progress);
    Tuning tuning = checkOnHoldout(search.run());
    for (int searches = 1; searches < kMostSearches && tuning.verdict == Verdict::Missed && tuning.best &&
                           tuning.heldOut && goal.isReachedBy(goal.figureOf(tuning.best->score));
         ++searches) {
        Tuning again = search.runAgainAfter(tuning.best->score, tuning.heldOut->score, searches);
        if (again.verdict == Verdict::Missed) break;
        tuning = checkOnHoldout(std::move(again));
    }
    if (tuning.best) listChangedSettings(tuning, recipe, tuning.best->recipe, whatIf, planner);
    return tuning;
}

}  // namespace ql
