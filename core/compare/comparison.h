// Two runs, tensor by tensor. The first is the reference.
#pragma once

#include "core/compare/distances.h"
#include "core/compare/matching.h"
#include "core/compare/run.h"
#include "core/metrics/score.h"

namespace ql {

struct TensorComparison {
    TensorId id;  // in the first run's model
    std::string name, otherName, op;
    MatchedBy by = MatchedBy::Name;
    bool isWeight = false;
    bool followsLayer = false;  // it is a Conv's or a matrix product's result, or comes after one
    TensorRecord first, second;

    // Over the feeds that are equal and have values on both sides; each with a count of 0 if there is none.
    Difference accumulated;
    Difference local;  // what the second run's rounding of this tensor adds
    Difference qdq;    // DQ's result against Q's input, where a Relu that the quantizer dropped counts as error
    std::vector<Difference> channels;  // accumulated, along the record's axis

    std::optional<Distances> distances;
    double step = 0;                     // between the second's levels, if known
    std::optional<Quantizer> quantizer;  // the second's own, if it is fixed and one for the whole tensor
    /// The share of values beyond the INT8 range: of the first's on the same samples, and of the second's own, before
    /// any rounding, on other samples.
    std::optional<double> clipped;

    /// Whether the second has NaN or infinities that the first has not.
    bool breaks() const;
};

/// Beyond this Jensen–Shannon distance, two histograms count as different.
constexpr double kSameDistribution = 0.1;

struct Comparison {
    std::string firstTitle, secondTitle;
    std::vector<TensorComparison> tensors;  // activations in the order in which they are made, then weights
    std::vector<std::string> onlyInFirst, onlyInSecond;
    std::vector<std::string> unmatchedOutputs;               // with any, there is no score
    Score score;                                             // of the outputs, on the equal feeds
    std::vector<std::pair<std::string, double>> worstFeeds;  // with their output SQNR, the worst first
    size_t firstFeeds = 0, secondFeeds = 0, equalFeeds = 0;
    bool hasSameSamples = true;
    bool isComplete = false;  // until then, it rests on the equal feeds so far

    const TensorComparison* find(TensorId id) const {
        return rows.has(id) && rows[id] >= 0 ? &tensors[rows[id]] : nullptr;
    }
    /// The first activation where the runs differ by more than float32's own rounding explains.
    const TensorComparison* firstDivergence() const;
    /// Like firstDivergence(), but from the first Conv or matrix product on, since other samples differ from the input
    /// on.
    const TensorComparison* firstPartingLayer() const;
    /// From that layer on, the activation whose histograms are furthest apart.
    const TensorComparison* widestParting() const;
    /// The first with NaN or an infinity that only the second has; failing that, that either has.
    const TensorComparison* firstNotFinite() const;

    IdVector<TensorId, int> rows;
};

struct CompareOptions {
    std::string outputs = "*";
    bool haveEqualFeeds = false;  // else feeds are paired by their hashes
    std::function<bool()> wantsPartial;
    std::function<void(Comparison)> partial;
    const Plan* ranges = nullptr;  // of the first's model: what would clip a second run that rounds nothing
};

Comparison compareRuns(Run& first, Run& second, const Engine& engine, const CompareOptions& options = {},
                       const Progress& progress = {});

}  // namespace ql
