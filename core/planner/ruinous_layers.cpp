// Some layers feed a logarithm, a ratio, a rounding or a comparison that turns a small error into a useless output. No
// pattern finds them all, so they are found by bisection: if the whole model's output is poor, each half of the model
// is quantized alone, and the halves that do harm are split again, down to single layers.
#include <numeric>

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/planner/floors.h"
#include "core/planner/searches.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// Fused groups that are consecutive in topological order, named by their first nodes.
struct LayerRange {
    std::vector<NodeId> groups;
    double noise;           // at the model's output, if only these groups are quantized
    bool isSpread = false;  // no single layer is expected to make much of that noise
};

/// Also excludes each layer in a branch if a layer with the same weights is excluded. The two branches of a merged
/// decoder multiply by the same weights, which are then stored once.
ExcludedLayers withTwins(const Model& model, ExcludedLayers excluded) {
    if (model.graphs.size() == 1) return excluded;
    const auto weightsOf = [&](NodeId id) {
        const TensorId input = isConvOrMatMul(model[id]) ? model[id].input(1) : TensorId();
        const Weight* weight =
            model.weightOf(model.weightOf(input) != nullptr ? input : matrixBeforeTranspose(model, input));
        return weight != nullptr ? std::optional(weight->key()) : std::nullopt;
    };
    std::map<Key, std::string> reasons;
    for (const auto& [id, reason] : excluded.keptFloat)
        if (const std::optional<Key> key = weightsOf(id)) reasons.emplace(*key, reason);
    for (const NodeId id : liveNodes(model)) {
        if (model[id].graph == kMainGraph) continue;
        if (const std::optional<Key> key = weightsOf(id); key && reasons.contains(*key))
            excluded.keptFloat.emplace(id, reasons.at(*key));
    }
    return excluded;
}

class RuinSearch {
public:
    RuinSearch(Pipeline& pipeline, const Recipe& recipe, Measurements known, double macs, const Progress& progress)
        : pipeline_(pipeline),
          recipe_(recipe),
          progress_(progress),
          known_(std::move(known)),
          probe_(pipeline, Probe::feedsFor(macs), progress) {
        // A search gets between 24 and 400 trial runs, and the larger the model is, the fewer it gets.
        constexpr double kMacsToSpend = 5e12;
        trials_ =
            static_cast<int>(std::clamp(kMacsToSpend / (macs * static_cast<double>(probe_.feeds()) + 1), 24.0, 400.0));
    }

    Measurements run() {
        const Score first = scoreWith(found_);
        limits_ = NoiseLimits::forSearch(*pipeline_.source, recipe_.base, first);
        if (first.noise() <= limits_.healthy) return known_;
        const double own = probe_.noiseOfLastBits(recipe_.outputs);
        unavoidable_ = limits_.excusedBy(own);
        if (unavoidable_ > 0)
            known_.instability = formatted(
                "the model is unstable on these samples: changing its FP32 values by a millionth {}, so no export can "
                "score better",
                limits_.effectOf(own));
        if (first.noise() - unavoidable_ <= limits_.healthy) return known_;

        const Draft canonical(pipeline_.source, {}, nullptr, pipeline_.engine);
        const IdVector<NodeId, Decision> decisions = plannedWith(found_);
        const std::vector<NodeId> changed =
            headsWhere(canonical, decisions, [](const Decision& each) { return each.precision != each.source; });
        ExcludedLayers idle;
        for (const NodeId id : changed) idle.keptFloat[id];
        for (const NodeId id : decisions.ids()) idle.keptWide.insert(id);
        const auto quantizing = [&](const std::vector<NodeId>& groups) {
            ExcludedLayers trial = idle;
            for (const NodeId id : groups) trial.keptFloat.erase(id);
            return trial;
        };
        std::vector<LayerRange> ranges = split(changed, quantizing);
        for (const LayerRange& range : takeWorst(ranges))
            for (const NodeId id : range.groups) found_.keptFloat[id] = reasonFor(range);

        Score score = scoreWith(found_);
        const std::vector<NodeId> stored = headsWhere(
            canonical, plannedWith(found_), [](const Decision& each) { return each.storage != Precision::Fp32; });
        if (avoidableNoiseIn(score) > limits_.healthy && !stored.empty()) {
            const auto storing = [&](const std::vector<NodeId>& groups) {
                ExcludedLayers trial = idle;
                for (const NodeId id : groups) trial.keptWide.erase(id);
                return trial;
            };
            std::vector<LayerRange> weights = split(stored, storing);
            for (const LayerRange& range : takeWorst(weights))
                found_.keptWide.insert(range.groups.begin(), range.groups.end());
            score = scoreWith(found_);
        }
        if (!changed.empty() && limits_.isRuined(score, unavoidable_))
            known_.ruin = problemOf(score.noise(), ranges.empty() ? changed : ranges.back().groups);
        return excluding(withTwins(canonical.model, found_));
    }

private:
    using Trial = std::function<ExcludedLayers(const std::vector<NodeId>&)>;

    Measurements excluding(const ExcludedLayers& excluded) const {
        Measurements measurements = known_;
        measurements.excluded = excluded;
        return measurements;
    }

    Score scoreWith(const ExcludedLayers& excluded) const {
        return scoreTrial(pipeline_, probe_, recipe_, excluding(excluded), progress_);
    }

    IdVector<NodeId, Decision> plannedWith(const ExcludedLayers& excluded) const {
        return pipeline_.build(recipe_, excluding(excluded), progress_).decisions;
    }

    /// Returns the first nodes of the fused groups whose decision passes the test, in topological order.
    static std::vector<NodeId> headsWhere(const Draft& canonical, const IdVector<NodeId, Decision>& decisions,
                                          bool (*test)(const Decision&)) {
        std::vector<NodeId> heads = liveNodes(canonical.model);
        std::erase_if(heads, [&](NodeId id) {
            return !decisions.has(id) || canonical.groups.head[id] != id || !test(decisions[id]);
        });
        return heads;
    }

    double avoidableNoiseIn(const Score& score) const {
        return std::isnan(score.noise()) ? HUGE_VAL : std::max(score.noise() - unavoidable_, 0.0);
    }

    double noiseOf(const ExcludedLayers& trial) const { return avoidableNoiseIn(scoreWith(trial)); }

    /// Whether the range alone makes over a quarter of the noise that a healthy output may have. With a limit of 20 dB,
    /// that is a range which alone brings the output below 26 dB.
    bool isSuspect(const LayerRange& range) const { return range.noise > limits_.healthy / 4; }

    /// Bisects the suspect ranges, and returns all the pieces with the noisiest last.
    ///
    /// Long ranges are split first, since a whole range stays in float if the trials run out. Then the search
    /// repeatedly descends from the noisiest range towards a single layer. Descents that find no suspect layer show
    /// that the remaining noise is spread evenly. That ends the search after a number of trials that hardly grows with
    /// the model's depth.
    std::vector<LayerRange> split(const std::vector<NodeId>& groups, const Trial& trialOf) const {
        constexpr size_t kCoarsest = 8;  // a range is long if it has more than 1 / kCoarsest of the groups
        constexpr int kFruitlessDescents = 2;
        std::vector<LayerRange> ranges{{groups, groups.size() == 1 ? noiseOf(trialOf(groups)) : HUGE_VAL}};
        int trials = 0;
        // The halves become the last two ranges, with the noisier one last.
        const auto halve = [&](std::vector<LayerRange>::iterator range) {
            progress_.report("Finding the layers that ruin the output", trials, trials_);
            const std::vector<NodeId> whole = std::move(range->groups);
            ranges.erase(range);
            const auto middle = whole.begin() + std::ssize(whole) / 2;
            for (const std::vector<NodeId>& half :
                 {std::vector(whole.begin(), middle), std::vector(middle, whole.end())})
                ranges.push_back({half, noiseOf(trialOf(half))});
            std::ranges::stable_sort(ranges.end() - 2, ranges.end(), {}, &LayerRange::noise);
            trials += 2;
        };
        const auto isOpen = [&](const LayerRange& each) { return each.groups.size() > 1 && isSuspect(each); };
        const auto isLong = [&](const LayerRange& each) {
            return isOpen(each) && each.groups.size() > (groups.size() + kCoarsest - 1) / kCoarsest;
        };
        while (trials < trials_ && std::ranges::any_of(ranges, isLong)) halve(std::ranges::find_if(ranges, isLong));
        for (int fruitless = 0; trials < trials_ && std::ranges::any_of(ranges, isOpen);) {
            halve(std::ranges::max_element(ranges, {},
                                           [&](const LayerRange& each) { return isOpen(each) ? each.noise : 0; }));
            while (trials < trials_ && isOpen(ranges.back())) halve(ranges.end() - 1);
            fruitless = isSuspect(ranges.back()) ? 0 : fruitless + 1;
            if (fruitless < kFruitlessDescents) continue;
            for (LayerRange& each : ranges) each.isSpread = each.groups.size() > 1;
            break;
        }
        std::ranges::stable_sort(ranges, {}, &LayerRange::noise);
        return ranges;
    }

    /// Removes and returns the noisiest ranges, until the noise of the rest is acceptable. Noise that is spread over
    /// many layers is inherent in the format, and is left to the `tune` command.
    std::vector<LayerRange> takeWorst(std::vector<LayerRange>& ranges) const {
        std::vector<LayerRange> taken;
        const auto sum = [](double total, const LayerRange& each) { return total + each.noise; };
        for (size_t i = ranges.size(); i-- > 0;) {
            if (std::accumulate(ranges.begin(), ranges.end(), 0.0, sum) <= limits_.healthy / 2) break;
            const LayerRange& range = ranges[i];
            if (range.isSpread || !(range.groups.size() == 1 ? isSuspect(range) : range.noise > limits_.healthy))
                continue;
            taken.push_back(range);
            ranges.erase(ranges.begin() + static_cast<int64_t>(i));
        }
        return taken;
    }

    std::string reasonFor(const LayerRange& range) const {
        const std::string others = range.groups.size() > 1 ? formatted(", with {} beside it,",
                                                                       countText(std::ssize(range.groups) - 1, "layer"))
                                                           : " alone";
        return formatted("{} for it{} {}", presetOf(recipe_.base).title, others,
                         limits_.effectOf(range.noise + unavoidable_));
    }

    Problem problemOf(double noise, const std::vector<NodeId>& worst) const {
        const Model& source = *pipeline_.source;
        return {"ruined-output", worst,
                formatted(
                    "The output is ruined: on {}, {} {}. The greatest part comes from {}{}. `sensitivity` ranks the "
                    "layers, and `tune` finds a mix that holds.",
                    countText(probe_.feeds(), pipeline_.records->isRandom ? "made-up input" : "input"),
                    presetOf(recipe_.base).title, limits_.effectOf(noise), describeNode(source, worst.front()),
                    worst.size() > 1 ? formatted(" and the layers up to {}", describeNode(source, worst.back())) : "")};
    }

    Pipeline& pipeline_;
    const Recipe& recipe_;
    const Progress& progress_;
    Measurements known_;
    Probe probe_;
    int trials_;  // the budget of trial runs for each call of split()
    NoiseLimits limits_;
    double unavoidable_ = 0;  // the noise that the source's own instability explains
    ExcludedLayers found_;
};

}  // namespace

Measurements excludeRuinousLayers(Pipeline& pipeline, const Recipe& recipe, Measurements known,
                                  const Progress& progress) {
    const IdVector<NodeId, double> macs = macsOf(*pipeline.source, pipeline.records.get());
    return RuinSearch(pipeline, recipe, std::move(known), totalMacs(macs), progress).run();
}

}  // namespace ql
