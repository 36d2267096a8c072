// All that the quantizer decided for one recipe. The export, the preview, range files, findings and the views read it.
#pragma once

#include "core/quant/plan/decision.h"
#include "core/quant/recipe/recipe.h"
#include "core/quant/statistics/fisher.h"
#include "core/quant/statistics/records.h"
#include "kernels/block_matrix.h"

namespace ql {

/// A blockwise-quantized matrix. `levels` wraps `matrix.levels` as a Weight, so that the data is hashed only once.
struct BlockWeights {
    BlockMatrix matrix;
    WeightPtr levels;
};

/// The quantized weights of a layer, or the quantized table of an embedding. "Levels" are the integer or FP8 values
/// that the file stores.
struct RoundedWeights {
    WeightPtr levels;
    Tensor scales;      // a scalar, or one for each index of `axis`
    int64_t axis = -1;  // -1 for a single scale
    WeightPtr bias;     // in int32; null where the bias stays in float
    Tensor biasScales;
    /// The node and input index that read the bias: the layer itself, or the Add after a MatMul.
    std::pair<NodeId, size_t> biasSlot;
    /// Blockwise weights. If `blocks.levels` is set, the members above are unused.
    BlockWeights blocks;
    /// For an embedding that shares its levels with a smoothed layer: the factor for each column that undoes smoothing.
    Tensor columnScales;
};

/// A per-channel scale and shift that smoothing or equalization applied to a tensor: source value = rescaled value ×
/// scale + shift.
struct Rescale {
    Tensor scale, shift;  // both broadcast to the tensor; an invalid scale means 1, and an invalid shift 0

    bool isIdentity() const { return !scale.valid() && !shift.valid(); }
    Tensor toSource(const Tensor& value) const;
    Tensor fromSource(const Tensor& value) const;
};

/// The suffix of the name of a tensor or weight that was rescaled, and so no longer holds the source's values.
constexpr std::string_view kRescaledSuffix = "_smoothed";

/// Describes how a tensor of the source was rescaled, and where the plan's graph holds the rescaled values.
struct RescaledTensor : Rescale {
    /// The tensor with the rescaled values: the source's tensor itself, or the output of an inserted Mul.
    TensorId holder;
    std::optional<Quantizer> quantizer;  // of the rescaled values, if they have a static range
    Range range;
    std::shared_ptr<const Statistics> statistics;  // of the rescaled values; set along with the quantizer
};

/// The factors, per input channel and per output channel, that turn a layer's rescaled weights back into the source's.
/// Each broadcasts to the weights. An invalid tensor means 1.
struct WeightFactors {
    Tensor inputs, outputs;
};

/// The steps of accuracy recovery, which docs/recovery.md describes. Reports call GPTQ "compensation".
enum class Algorithm : uint8_t { Equalization, Smoothing, Gptq, BiasCorrection, PerTokenScales, TiedWeights, Sequence };
constexpr std::array<std::string_view, 7> kAlgorithmNames{"equalization",       "smoothing",        "compensation",
                                                          "bias correction",    "per-token scales", "tied weights",
                                                          "solving in sequence"};

struct RecoveryStep {
    Algorithm algorithm;
    std::optional<double> gain;  // in dB at the layer's output, measured on held-out rows
};

/// A fault of the plan: nodes that the target cannot run or may get wrong, or nodes that ruin the model's output.
struct Problem {
    std::string kind;           // the kind of the finding that reports it, such as `ruined-output`
    std::vector<NodeId> nodes;  // ids in the source model
    std::string sentence;
    bool isFatal = true;  // an export with this problem counts as failed
};

struct Plan {
    ModelPtr source;
    Recipe recipe;
    Model model;                           // an ordinary ONNX graph, which shares the source's ids
    std::shared_ptr<const Fisher> fisher;  // that the choices rest on; null without recovery or real samples

    IdVector<NodeId, Decision> decisions;      // for the source's nodes
    std::map<NodeId, RoundedWeights> weights;  // by the node that reads them
    std::map<TensorId, Quantizer> quantizers;  // for the source's tensors that have a static range
    std::map<TensorId, Range> ranges;          // the ranges that `quantizers` were chosen to cover
    /// The source's tensors that were rescaled. The quantizer and range of the rescaled values are kept here, and not
    /// in the two maps above.
    std::map<TensorId, RescaledTensor> toSource;
    std::map<NodeId, WeightFactors> weightsToSource;
    std::map<NodeId, std::vector<RecoveryStep>> recoveries;
    size_t ownTexts = 0;     // how many texts the model wrote itself to be solved in sequence on, beside the samples
    bool isPending = false;  // some recovery is not solved yet, so this is not the export
    std::vector<std::string> warnings;
    std::vector<Problem> problems;
    int64_t renamed = 0;  // how many weights had the recipe's prefix stripped from their names

    /// For each tensor of the source, the tensor of `model` that holds its value after any rounding by its producer.
    /// The entry is invalid if the tensor was folded away.
    IdVector<TensorId, TensorId> carriers;
    /// For a tensor that was folded away, the output of the nodes that it was fused with. Invalid for all others.
    IdVector<TensorId, TensorId> foldedInto;

    /// Counts the nodes that compute in this precision.
    int64_t countIn(Precision precision) const;
    bool changesAnything() const;
    bool hasFatalProblem() const { return std::ranges::any_of(problems, &Problem::isFatal); }
    bool hasStaticRanges() const;
    /// Returns the transform that maps the value in the tensor's carrier back to the source's value. It is the identity
    /// unless the tensor was rescaled in place.
    Rescale rescaleOf(TensorId id) const;
};

/// Returns the fraction of the source's MACs that runs in each precision, indexed by Precision. All are 0 if the model
/// has no MACs.
std::array<double, kPrecisionNames.size()> macShares(const Plan& plan, const IdVector<NodeId, double>& macs);

}  // namespace ql
