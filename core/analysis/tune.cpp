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

/// Noises add up. So each next layer is the one that, for its weight, removes the most of what the outputs have too
/// much. `least` is the quality that each output needs.
std::vector<NodeId> orderByRelief(std::vector<LayerSensitivity> left, const Goal& goal, double least,
                                  const std::function<double(NodeId)>& weightOf) {
    const auto noiseOf = [&](const LayerSensitivity& layer, size_t output) {
        if (goal.goesByDivergence(layer.score))
            return output == 0 ? std::min(layer.score.divergence.kl().value_or(0), 1e6) : 0;
        const Difference& error = layer.score.outputs[output];
        return error.noise > 0 ? std::min(error.noise / error.signal, 1e6) : 0;
    };
    std::vector<double> noises(left.empty() ? 0 : left.front().score.outputs.size());
    for (const LayerSensitivity& layer : left)
        for (size_t output = 0; output < noises.size(); ++output) noises[output] += noiseOf(layer, output);
    std::vector<NodeId> order;
    for (double allowed = std::pow(10, -least / 10); !left.empty();) {
        allowed = std::min(allowed, 0.9 * std::ranges::max(noises));  // the sum is only an estimate, so go on past it
        const auto next = std::ranges::max_element(left, {}, [&](const LayerSensitivity& layer) {
            double relief = 0;
            for (size_t output = 0; output < noises.size(); ++output)
                relief += std::clamp(noises[output] - allowed, 0.0, noiseOf(layer, output));
            return relief / weightOf(layer.node);
        });
        for (size_t output = 0; output < noises.size(); ++output) noises[output] -= noiseOf(*next, output);
        order.push_back(next->node);
        left.erase(next);
    }
    return order;
}

class Search {
public:
    Search(WhatIf& whatIf, const Recipe& pinned, Planner& planner, const TuneOptions& options,
           const MeasuredTimes* measured, Feeds feeds, const std::function<void(const Tuning&)>& partial,
           const Progress& progress)
        : whatIf_(whatIf),
          source_(*whatIf.source()),
          pins_(pinned.rules),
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
        std::vector<Precision> ladder = result_.options.allowed;
        if (result_.options.cost != Cost::Measured)
            std::ranges::sort(ladder, {}, [&](Precision precision) {
                return std::pair(result_.options.cost == Cost::Size ? weightBitsOf(precision) : 0,
                                 presetOf(precision).relativeTime);
            });
        settings_.base = ladder.front();
        Trial start = attempt({});
        while (start.isIdle && ladder.size() > 1 && ladder[1] != Precision::Fp32) {  // no node takes this precision
            ladder.erase(ladder.begin());
            settings_.base = ladder.front();
            start = attempt({});
        }
        if (isMet(start)) return finish(start);
        if (!plain_) {
            start = tryRecovery(std::move(start));
            if (isMet(start)) return finish(start);
            plain_ = settings_;
            if (settings_.base != Precision::Fp32) ranked_ = rank();
            if (settings_.base == Precision::Int8) start = refineRanges(tryMethods(start));
        }
        if (isMet(start)) return finish(start);

        std::vector<NodeId> order(ranked_.size());
        std::ranges::transform(ranked_, order.begin(), &LayerSensitivity::node);
        for (const Precision higher : std::span(ladder).subspan(1)) {
            higher_ = higher;
            safeWhenExcluded_ = choosePrecisions(source_, withBase(settings_, higher), records_);
            if (isMet(attempt(order))) return finish(mix(order, ranked_, *plain_));
            settings_.base = higher;  // the nodes that were never ranked may be what hurts
            if (Trial whole = attempt({}); isMet(whole)) return finish(whole);
            settings_.base = ladder.front();
        }
        return finishWithNearest();
    }

    /// Searches again, for a recipe that also has this quality. It keeps the ranking and the ranges.
    Tuning runAgainFor(double leastQuality) {
        leastQuality_ = leastQuality;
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
    /// An idle trial counts too, so that excluding every layer brackets the search. finish() never returns one as met.
    bool isMet(const Trial& trial) const {
        const Goal& goal = result_.options.goal;
        return trial.problem.empty() && goal.isReachedBy(goal.figureOf(trial.score)) &&
               qualityOf(trial) >= leastQuality_;
    }

    Trial attempt(const std::vector<NodeId>& excluded) {
        progress_.report("Trying recipes", result_.trials++, 0);
        Trial trial{settings_};
        trial.excluded = excluded;
        trial.recipe.rules.clear();
        for (const NodeId id : excluded)
            trial.recipe.rules.push_back(
                {Rule::By::Node, labels_[id], safeWhenExcluded_[id].precision == higher_ ? higher_ : Precision::Fp32});
        trial.recipe.rules.insert(trial.recipe.rules.end(), pins_.begin(), pins_.end());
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
            // Where quantizing is estimated to cost more than FP32, a user who quantizes anyway still wants to see the
            // choices.
            return a.cost <= b.cost && marginOf(a) >= marginOf(b) && (b.cost < 1 || a.share >= b.share);
        };
        if (result_.addToFrontier(trial, beats) && partial_) partial_(result_);
    }

    /// The layers that may be excluded, the most harmful first.
    std::vector<LayerSensitivity> rank() {
        const Feeds some = feedsToRankOn(whatIf_, records_, feeds_);
        std::vector<LayerSensitivity> ranked =
            rankSensitivity(whatIf_, settings_, planner_, settings_.base, some, {}, progress_).ranked;
        const auto decisions = choosePrecisions(source_, settings_, records_);
        std::erase_if(ranked, [&](const LayerSensitivity& layer) { return decisions[layer.node].isExplicit; });
        std::ranges::stable_sort(
            ranked, {}, [&](const LayerSensitivity& layer) { return result_.options.goal.qualityOf(layer.score); });
        return ranked;
    }

    /// Takes the settings if they do clearly better, or are the first to meet the goal.
    void consider(const Recipe& settings, Trial& best) {
        constexpr double kLeastGain = 0.2;  // in dB; less is chance
        const Recipe before = std::exchange(settings_, settings);
        Trial trial = attempt({});
        if (isMet(trial) || qualityOf(trial) > qualityOf(best) + kLeastGain) {
            best = std::move(trial);
        } else {
            settings_ = before;
        }
    }

    Trial tryRecovery(Trial best) {
        constexpr double kReachOfBest = 2;  // in dB over `auto`; it is too slow to try for more
        if (!result_.options.mayRaiseRecovery || !hasIntegerWeights(settings_.base)) return best;
        for (const Recovery level : {Recovery::Auto, Recovery::Best}) {
            const bool isFar = level == Recovery::Best &&
                               qualityOf(best) + kReachOfBest < result_.options.goal.leastQuality().value_or(-HUGE_VAL);
            Recipe settings = settings_;
            settings.recovery = level;
            if (level > settings_.recovery && !isFar && !isMet(best)) consider(settings, best);
        }
        return best;
    }

    Trial tryMethods(Trial best) {
        const Method given = settings_.calibration.method;
        for (const Method method : {Method::Mse, Method::Percentile, Method::MinMax, Method::Entropy}) {
            Recipe settings = settings_;
            settings.calibration.method = method;
            if (method != given && !isMet(best)) consider(settings, best);
        }
        return best;
    }

    /// Tries other ranges for the tensors of the most harmful layers.
    Trial refineRanges(Trial best) {
        constexpr size_t kLayersTried = 6;
        for (const TensorId id : freeRangesOf(std::span(ranked_).first(std::min(kLayersTried, ranked_.size())))) {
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
                consider(settings, best);
            }
        }
        return best;
    }

    /// The tensors that these layers quantize, but for those whose range the user chose.
    std::set<TensorId> freeRangesOf(std::span<const LayerSensitivity> layers) {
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

    /// The shortest start of `order` that meets the goal when excluded. A long order is taken several layers at a time.
    Trial excludeInOrder(const std::vector<NodeId>& order) {
        const size_t stride = 1 + order.size() / 64;
        for (size_t count = stride;; count += stride) {
            Trial trial = attempt({order.begin(), order.begin() + static_cast<int64_t>(std::min(count, order.size()))});
            if (isMet(trial) || count >= order.size()) return trial;
        }
    }

    /// Like excludeInOrder() in fewer trials, by bisection: excluding more seldom does harm.
    Trial excludeEnoughOf(const std::vector<NodeId>& order) {
        std::optional<Trial> best;
        for (size_t low = 1, high = order.size(); low < high;) {
            const size_t count = low + (high - low) / 3;
            Trial trial = attempt({order.begin(), order.begin() + static_cast<int64_t>(count)});
            std::tie(low, high) = isMet(trial) ? std::pair(low, count) : std::pair(count + 1, high);
            if (isMet(trial)) best = std::move(trial);
        }
        return best ? *best : attempt(order);
    }

    /// Quantizes again each excluded layer that the goal can spare, the dearest first.
    Trial prune(const Trial& best) {
        constexpr size_t kMostTried = 64;
        std::vector<NodeId> candidates = best.excluded;
        std::ranges::stable_sort(candidates, std::greater(), [&](NodeId id) { return costs_.weightOf(id); });
        candidates.resize(std::min(kMostTried, candidates.size()));
        return quantizeAgain(best, candidates);
    }

    Trial quantizeAgain(Trial best, const std::vector<NodeId>& candidates) {
        for (const NodeId id : candidates) {
            std::vector<NodeId> fewer = best.excluded;
            std::erase(fewer, id);
            if (Trial trial = attempt(fewer); isMet(trial)) best = std::move(trial);
        }
        return best;
    }

    Trial mix(const std::vector<NodeId>& order, const std::vector<LayerSensitivity>& ranked, const Recipe& plain) {
        // Ranges that helped with every layer quantized may not help once the worst are excluded.
        refined_ = std::exchange(settings_, plain);
        std::vector found{excludeInOrder(order)};
        if (isMet(found.front())) result_.plainShare = found.front().share;
        settings_ = *refined_;
        if (settings_ != plain)
            if (Trial other = excludeEnoughOf(order);
                !isMet(found[0]) || other.excluded.size() <= found[0].excluded.size())
                found[0] = std::move(other);

        const Goal& goal = result_.options.goal;
        const double least = std::max(goal.leastQuality().value_or(qualityOf(found.front())), leastQuality_);
        const std::vector<NodeId> fewest = orderByRelief(ranked, goal, least, [](NodeId) { return 1; });
        const std::vector<NodeId> cheapest =
            orderByRelief(ranked, goal, least, [&](NodeId id) { return costs_.weightOf(id); });
        if (fewest != order)
            if (Trial other = excludeEnoughOf(fewest);
                !isMet(found[0]) ||
                (other.excluded.size() < found[0].excluded.size() && other.share >= result_.plainShare))
                found[0] = std::move(other);
        if (cheapest != order && cheapest != fewest) found.push_back(excludeEnoughOf(cheapest));
        std::erase_if(found, [&](const Trial& trial) { return !isMet(trial); });
        for (Trial& trial : found) {
            settings_ = trial.recipe;
            trial = prune(trial);
        }
        // One more of the harmful layers may spare several of the milder.
        constexpr size_t kTraded = 3;
        const Trial chosen = choose(found);
        settings_ = chosen.recipe;
        const auto isExcluded = [&](NodeId id) { return std::ranges::count(chosen.excluded, id) > 0; };
        std::vector<NodeId> mildest(fewest.rbegin(), fewest.rend());
        std::erase_if(mildest, std::not_fn(isExcluded));
        mildest.resize(std::min(mildest.size(), 2 * kTraded));
        for (const NodeId id : fewest | std::views::filter(std::not_fn(isExcluded)) |
                                   std::views::take(mildest.size() > kTraded ? kTraded : 0)) {
            std::vector<NodeId> more = chosen.excluded;
            more.push_back(id);
            if (Trial trial = attempt(more); isMet(trial)) found.push_back(quantizeAgain(std::move(trial), mildest));
        }
        return choose(found);
    }

    /// An estimate of time is rough. It never justifies fewer MACs in the low precision than the plain way keeps, and
    /// of two recipes that it puts near each other, the one with fewer exceptions is likelier to hold on other samples.
    Trial choose(std::vector<Trial> found) const {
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
    std::vector<Rule> pins_;
    Planner& planner_;
    const Records* records_;
    Feeds feeds_;
    const std::function<void(const Tuning&)>& partial_;
    const Progress& progress_;
    CostModel costs_;
    IdVector<NodeId, std::string> labels_;
    IdVector<TensorId, std::string> tensorLabels_;
    Recipe settings_;                        // all of the next trial's recipe but its rules
    std::optional<Recipe> plain_, refined_;  // the settings before and after the ranges were refined
    std::vector<LayerSensitivity> ranked_;
    Precision higher_ = Precision::Fp32;
    double leastQuality_ = -HUGE_VAL;
    IdVector<NodeId, Decision> safeWhenExcluded_;
    std::optional<Trial> nearest_;  // of the usable trials, the cheapest that meets the goal, or else the closest to it
    std::string problem_;           // of the last trial that had one
    bool hasRun_ = false;
    Tuning result_;
};

void listRangeChanges(Tuning& tuning, const Recipe& given, const Recipe& found, const WhatIf& whatIf,
                      Planner& planner) {
    if (found.calibration.method != given.calibration.method) tuning.methodBefore = given.calibration.method;
    if (found.recovery != given.recovery) tuning.recoveryBefore = given.recovery;
    if (found.ranges == given.ranges) return;
    Recipe calibrated = found;
    calibrated.ranges = given.ranges;
    const Model& source = *whatIf.source();
    const RangeChooser chooser(source, source, calibrated, *planner.records(), *whatIf.engine().store);
    const auto labels = tensorLabels(source);
    for (const TensorId id : labels.ids())
        if (found.ranges.contains(labels[id]) && !given.ranges.contains(labels[id]))
            tuning.ranges.push_back({labels[id], chooser.rangeOf(id), found.ranges.at(labels[id])});
}

void judgeOnTestSet(Tuning& tuning, const Recipe& found, const Judging& test, const WhatIf& searched, Planner& planner,
                    const Progress& progress) {
    const Goal& goal = tuning.options.goal;
    if (goal.kind == Goal::Kind::Size || (goal.kind == Goal::Kind::Drop && !test.samples.labelsOf)) return;
    WhatIf whatIf(searched.source(), test.samples, searched.engine(), ActivationCache(0));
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
    return formatted("The search reached the goal, but under {} feeds are too few to hold any out and tell",
                     kEnoughToHoldOut);
}

std::string Tuning::speedSentence() const {
    const std::string_view runtime = titleOf(options.runtime.kind);
    const std::string plain = best->recipe.quantizesAnything() ? "FP32, but for the nodes that you set" : "FP32";
    if (!race)
        return formatted("No quantized recipe is both good enough and faster in {}, so this one is {}", runtime, plain);
    const std::string times =
        formatted("{:.3f} ms in {}, against FP32's {:.3f} ms", race->milliseconds, runtime, race->sourceMilliseconds);
    return race->isFaster()
               ? "The recipe takes " + times
               : formatted("The quantized recipe was not clearly faster: it took {}. So this one is {}", times, plain);
}

Recipe widestRecipe(const Recipe& recipe, const TuneOptions& options) {
    Recipe widest = recipe;
    widest.base = Precision::Fp32;
    // Each of these records all that those before it do.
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
    constexpr int kMostSearches = 4;  // each look at the held-out feeds makes them a little less so
    require(!options.allowed.empty(), "no precision is allowed");
    const Goal& goal = options.goal;
    const Feeds holdout = heldOutFeeds(whatIf.samples().count);
    const auto check = [&](Tuning found) {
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
        return check(tuneForSize(whatIf, recipe, planner, options, feeds, partial, progress));
    Search search(whatIf, recipe, planner, options, measured, feeds, partial, progress);
    Tuning tuning = check(search.run());
    for (int searches = 1; searches < kMostSearches && tuning.verdict == Verdict::Missed && tuning.best &&
                           tuning.heldOut && goal.isReachedBy(goal.figureOf(tuning.best->score));
         ++searches) {
        // Half the noise; or for a goal in dB or KL, what the held-out feeds lacked, and a little more.
        const std::optional<double> needed = goal.leastQuality();
        const double gain = needed ? 0.25 * searches + *needed - goal.qualityOf(tuning.heldOut->score) : 3.0 * searches;
        Tuning again = search.runAgainFor(goal.qualityOf(tuning.best->score) + gain);
        if (again.verdict == Verdict::Missed) break;
        tuning = check(std::move(again));
    }
    if (tuning.best) listRangeChanges(tuning, recipe, tuning.best->recipe, whatIf, planner);
    return tuning;
}

}  // namespace ql
