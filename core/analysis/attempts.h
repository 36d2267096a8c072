// The history of the recipes that were tried on a model, each with its quality and its costs.
#pragma once

#include "core/analysis/cost.h"
#include "core/metrics/score_intervals.h"

namespace ql {

/// The few figures of a Score by which attempts are compared.
struct Quality {
    double decibels = 0;             // the leading measure, as Score::decibels() gives it; higher is better
    bool isOfTokens = false;         // whether the leading measure is the KL divergence of token logits
    std::optional<double> accuracy;  // top-1 accuracy, from 0 to 1; absent without labels
    std::optional<Estimate> custom;  // the user's metric

    static Quality of(const Score& score);
    /// With `byUserMetric`, that metric comes before the leading measure.
    Rank rank(bool byUserMetric) const { return {byUserMetric ? custom : std::nullopt, decibels}; }
    /// Returns the height at which a plot shows it.
    double level(bool byUserMetric) const { return byUserMetric && custom ? custom->value : decibels; }
    /// Returns the leading measure in its own unit: the KL divergence in nats for tokens, and otherwise the SQNR in dB.
    double figure() const { return isOfTokens ? std::pow(10, -decibels / 10) : decibels; }
    /// Formats figure(), as in `31.2 dB` or `KL 0.031`.
    std::string figureText() const;
    /// Formats the change from `before`, as in `+3.1 dB`, or for tokens `KL ×0.49`. Returns an empty string if either
    /// quality is not finite, which means that its outputs are exact or broken.
    std::string changeFrom(const Quality& before) const;
};

/// The median latencies, for one feed, of an exported model and of its source model in a runtime.
struct Timing {
    Runtime runtime = Runtime::OnnxRuntime;
    double milliseconds = 0, sourceMilliseconds = 0;
};

/// One recipe that was tried, with what was measured and estimated for it.
struct Attempt {
    Recipe recipe;  // only the quantization choices; the paths and sample settings are cleared
    std::string name;
    int parent = -1;  // the index in the history of the attempt that this one was derived from, or -1

    /// The result of basisOf(). Qualities are comparable only between attempts with the same basis.
    std::string basis;
    std::optional<Quality> quality;            // on all the calibration samples
    std::optional<Quality> unseen;             // on the test set, or without one on the held-out feeds
    std::optional<UnseenChange> unseenChange;  // present only if `unseen` was measured on the held-out feeds
    bool isFit = true;                         // false if the `export` command would report it as unfit to deploy
    /// The size of the export. It is an estimate, which may be slightly high, until the export has been verified.
    uint64_t bytes = 0;
    double share = 0;  // the fraction of the MACs that are not in FP32
    double time = 1;   // the estimated run time, as a fraction of FP32's
    std::optional<Timing> timing;

    /// Creates an attempt with its estimated costs, but no quality yet. `plan` must have been made from `recipe`.
    static Attempt of(const Recipe& recipe, const Plan& plan, const Records* records);
    /// Formats the result on unseen samples, or returns an empty string if there is none. For a test set this is the
    /// quality itself. For held-out feeds it is `unseenChange`, because they are only a quarter of the feeds, so their
    /// quality is not comparable with `quality`.
    std::string unseenText() const;
    void forgetUnseen() { std::tie(unseen, unseenChange) = std::pair(std::nullopt, std::nullopt); }
    /// Returns the size in bytes, the estimated time as a fraction of FP32's, or the measured time in milliseconds.
    /// Returns nullopt for Cost::Measured if the attempt was never timed.
    std::optional<double> costIn(Cost cost) const;
};

/// Returns a fingerprint of what a quality is measured against. It hashes the number of feeds, the statistics of the
/// FP32 model's outputs over them, and `outputs`, the glob that selects the scored outputs.
std::string basisOf(const Model& model, const Records& records, const std::string& outputs);

struct History {
    std::vector<Attempt> attempts;  // the oldest first

    /// Returns the index of the attempt whose recipe makes the same choices, or -1 if there is none.
    int find(const Recipe& recipe) const;
    /// Adds the attempt and returns its index. `from` is the recipe that it was derived from, which sets its parent. If
    /// an earlier attempt makes the same choices, that entry is updated instead. It keeps its name and its parent and,
    /// if the basis is unchanged, the measurements that the new attempt lacks.
    int record(Attempt attempt, const Recipe* from = nullptr);
    /// Whether the scored attempts that have this basis all have the user's metric, which then ranks them.
    bool isByUserMetric(const std::string& basis) const;
    /// Returns the title of that metric, such as `your metric` or `mAP`.
    std::string metricTitle() const;
    /// Returns the indices of the attempts on the Pareto frontier of quality against `cost`, the cheapest first. Only
    /// attempts that have this basis and are fit to deploy take part.
    std::vector<int> frontier(Cost cost, const std::string& basis) const;
    /// Returns the indices of the attempts that are on the frontier of at least one cost. The frontier of estimated
    /// time contributes only the attempts that are estimated to be faster than FP32.
    std::set<int> bestTradeOffs(const std::string& basis) const;
    /// Formats the change in quality from the attempt's parent. Returns an empty string unless it has a parent, and
    /// both were scored on the same basis.
    std::string gainOf(int attempt) const;
};

}  // namespace ql
