// Compares two runs tensor by tensor. The first run is the reference.
#pragma once

#include "core/compare/distances.h"
#include "core/compare/matching.h"
#include "core/compare/run.h"
#include "core/metrics/score.h"

namespace ql {

/// One row of a comparison: a tensor of the first run, and its counterpart in the second.
struct TensorComparison {
    TensorId id;  // in the first run's model
    std::string name, otherName, op;
    MatchedBy by = MatchedBy::Name;
    bool isWeight = false;
    bool followsLayer = false;       // whether the tensor is the output of a Conv or MatMul, or depends on one
    std::vector<TensorId> operands;  // the inputs of its producer, if that is a Conv or MatMul
    TensorRecord first, second;

    // These errors cover the feeds that both runs share and have values for. Each has a count of 0 if there are none.
    // `accumulated` is the second run's value against the first's, so it includes the error of all earlier nodes.
    Difference accumulated;
    Difference local;  // only the error that the second run's rounding of this tensor adds
    Difference qdq;    // DQ's output against Q's input; unlike `local`, it counts a dropped Relu as error
    std::vector<Difference> channels;  // the accumulated error of each channel, along the records' channel axis

    std::optional<Distances> distances;
    double step = 0;                     // the quantization step of the second run's values; 0 if unknown
    std::optional<Quantizer> quantizer;  // the second run's, if it is static and per-tensor
    std::optional<Range> range;          // that the second run quantizes it to, as spanOf() gives it if it is smoothed
    /// The fraction of values that lie outside the INT8 range. If both runs have the same samples, the first run's
    /// values are counted. Otherwise the second run's are, before they are rounded.
    std::optional<double> clipped;

    /// Whether the second run has NaN where the first has none, or infinities where the first has none.
    bool breaks() const;
};

/// Beyond this Jensen–Shannon distance, two histograms count as different.
constexpr double kSameDistribution = 0.1;

struct Comparison {
    std::string firstTitle, secondTitle;
    std::vector<TensorComparison> tensors;  // activations in topological order, then weights
    std::vector<std::string> onlyInFirst, onlyInSecond;
    std::vector<std::string> unmatchedOutputs;               // if there are any, `score` stays empty
    Score score;                                             // of the outputs, on the equal feeds
    std::vector<std::pair<std::string, double>> worstFeeds;  // each feed's name and output SQNR, the worst first
    size_t firstFeeds = 0, secondFeeds = 0, equalFeeds = 0;
    bool hasSameSamples = true;
    bool isComplete = false;  // false in a partial result, which covers only the feeds compared so far

    /// Returns the row of a tensor of the first run's model, or null if the tensor was not compared.
    const TensorComparison* find(TensorId id) const {
        return rows.has(id) && rows[id] >= 0 ? &tensors[rows[id]] : nullptr;
    }
    /// Returns the first activation where the runs differ by more than float32 rounding explains: its SQNR is below 80
    /// dB or, if there are no values to compare, its histograms differ. Returns null if there is none.
    const TensorComparison* firstDivergence() const;
    /// Like firstDivergence(), but considers only tensors from the first Conv or MatMul on. This suits runs on
    /// different samples, which already differ at the input.
    const TensorComparison* firstDivergentLayer() const;
    /// Returns the activation, from the first Conv or MatMul on, whose histograms have the largest Jensen–Shannon
    /// distance. Returns null if none differ.
    const TensorComparison* mostDivergentLayer() const;
    /// Returns the activation with the lowest SQNR so far that lies farthest below what came before it, or null if none
    /// diverges. In a run that rounds everywhere, this points at a fault better than the first divergence does.
    const TensorComparison* steepestDrop() const;
    /// Returns the first tensor that has NaN or an infinity only in the second run. Failing that, returns the first
    /// that has one in the first run, or null.
    const TensorComparison* firstNotFinite() const;

    /// For each tensor of the first run's model, its index in `tensors`, or -1.
    IdVector<TensorId, int> rows;
};

struct CompareOptions {
    /// A glob pattern for the names of the outputs to score.
    std::string outputs = "*";
    /// Promises that both runs have the same feeds in the same order. Otherwise feeds are paired by their hashes.
    bool haveEqualFeeds = false;
    /// Polled after each compared feed. If it returns true, `partial` is called with the comparison so far.
    std::function<bool()> wantsPartial;
    std::function<void(Comparison)> partial;
    /// An optional plan for the first run's model. If the second run is not quantized, the plan's ranges are used to
    /// report how much of that run's values would be clipped.
    const Plan* ranges = nullptr;
};

Comparison compareRuns(Run& first, Run& second, const Engine& engine, const CompareOptions& options = {},
                       const Progress& progress = {});

}  // namespace ql
