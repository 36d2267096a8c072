// All that the quantizer decided for one recipe. The export, the preview, range files, findings and the views read it.
#pragma once

#include "core/quant/plan/decision.h"
#include "core/quant/recipe/recipe.h"
#include "core/quant/statistics/records.h"
#include "kernels/block_matrix.h"

namespace ql {

/// A matrix in blocks, with its levels once more as a weight, so that they are hashed only once.
struct BlockWeights {
    BlockMatrix matrix;
    WeightPtr levels;
};

/// A layer's weights, or an embedding's table, as integers or FP8.
struct RoundedWeights {
    WeightPtr levels;
    Tensor scales;      // a scalar, or one for each index of `axis`
    int64_t axis = -1;  // -1 for a single scale
    WeightPtr bias;     // in int32; null where the bias stays in float
    Tensor biasScales;
    std::pair<NodeId, size_t> biasSlot;  // the input that reads it: the product's own, or that of an Add after it
    BlockWeights blocks;                 // in place of the members above, where it has levels
    Tensor columnScales;  // of a table that shares its levels with a smoothed layer: a factor for each column
};

/// Each channel of a tensor, scaled and shifted: the source's value is the rescaled one × scale + shift.
struct Rescale {
    Tensor scale, shift;  // they broadcast to the tensor; invalid for 1 and for 0

    bool isIdentity() const { return !scale.valid() && !shift.valid(); }
    Tensor toSource(const Tensor& value) const;
    Tensor fromSource(const Tensor& value) const;
};

/// It ends the name of a tensor or weight whose values are no longer the source's.
constexpr std::string_view kRescaledSuffix = "_smoothed";

/// Where a tensor of the source is found rescaled.
struct RescaledTensor : Rescale {
    TensorId holder;                     // the tensor itself, or one that is computed from it
    std::optional<Quantizer> quantizer;  // of the rescaled values, if they have a fixed range
    Range range;
    std::shared_ptr<const Statistics> statistics;  // of the rescaled values; set along with the quantizer
};

/// What a layer's weights are multiplied by to be the source's again. Each broadcasts to them, or is invalid.
struct WeightFactors {
    Tensor inputs, outputs;
};

enum class Algorithm : uint8_t { Equalization, Smoothing, Compensation, BiasCorrection, PerTokenScales, TiedWeights };
constexpr std::array<std::string_view, 6> kAlgorithmNames{"equalization",    "smoothing",        "compensation",
                                                          "bias correction", "per-token scales", "tied weights"};

struct RecoveryStep {
    Algorithm algorithm;
    std::optional<double> gain;  // in dB at the layer's output, on rows that it was not fitted to
};

/// Nodes that the target does not run, or that ruin the output.
struct Problem {
    std::string kind;           // of its finding
    std::vector<NodeId> nodes;  // of the source
    std::string sentence;
    bool isFatal = true;  // an export with it is no success
};

struct Plan {
    ModelPtr source;
    Recipe recipe;
    Model model;  // an ordinary ONNX graph, which shares the source's ids

    IdVector<NodeId, Decision> decisions;         // for the source's nodes
    std::map<NodeId, RoundedWeights> weights;     // by the node that reads them
    std::map<TensorId, Quantizer> quantizers;     // of the source's tensors that have a fixed range
    std::map<TensorId, Range> ranges;             // that those were made to cover
    std::map<TensorId, RescaledTensor> toSource;  // these have their ranges here, and not above
    std::map<NodeId, WeightFactors> weightsToSource;
    std::map<NodeId, std::vector<RecoveryStep>> recoveries;
    bool isPending = false;  // some recovery is not solved yet, so this is not the export
    std::vector<std::string> warnings;
    std::vector<Problem> problems;
    int64_t renamed = 0;  // weights that lost a prefix

    /// For each tensor of the source, the one that holds its value after its producer's own rounding; invalid if it
    /// was folded away.
    IdVector<TensorId, TensorId> carriers;
    IdVector<TensorId, TensorId> foldedInto;

    int64_t countIn(Precision precision) const;
    bool changesAnything() const;
    bool hasFatalProblem() const { return std::ranges::any_of(problems, &Problem::isFatal); }
    bool hasStaticRanges() const;
    /// What brings the value in a tensor's carrier back to the source's terms.
    Rescale rescaleOf(TensorId id) const;
};

/// Of the MACs of the source's nodes, the share in each precision; all 0 if it has none.
std::array<double, kPrecisionNames.size()> macShares(const Plan& plan, const IdVector<NodeId, double>& macs);

}  // namespace ql
