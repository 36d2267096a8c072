// Facts about operators that both the engine and the quantizer need.
#pragma once

#include "core/model/model.h"
#include "core/model/operator_traits.h"

namespace ql {

/// Whether the node is a Conv, ConvTranspose, MatMul or Gemm.
bool isConvOrMatMul(const Node& node);

/// Returns the number of output channels of a Conv or MatMul whose weights have this shape. Throws if the shape has
/// fewer than two axes.
int64_t outputChannels(const Node& layer, const Shape& weights);

/// Returns the output-channel axis of the weights of a Conv or MatMul, given the weights' rank. For a grouped
/// ConvTranspose, that axis spans the channels of one group only.
size_t weightChannelAxis(const Node& layer, size_t rank);

/// Whether a BatchNormalization only applies its stored mean and variance to each channel.
bool isInference(const Node& batchNorm);
double epsilonOf(const Node& norm);
/// Returns the factor by which a BatchNormalization multiplies each channel, scale / sqrt(variance + epsilon), computed
/// in `type`.
Tensor batchNormFactor(const Node& batchNorm, const Tensor& scale, const Tensor& variance, DType type);

/// If the tensor is the Transpose of a weight of rank 2, returns that weight. Otherwise returns an invalid id.
TensorId matrixBeforeTranspose(const Model& model, TensorId id);

/// Whether a DequantizeLinear produces the tensor.
bool isDequantized(const Model& model, TensorId id);

/// Whether every output element is a copy of an element of the first input, as in reshaping, MaxPool or a nearest
/// Resize. Quantizing before or after such a node gives the same result.
bool picksElements(const Node& node);

/// Whether the node's output is its input in another representation, or unchanged: a Q, a DQ, a Cast between float
/// types, an Identity, or a Sum of one input.
bool onlyConverts(const Model& model, const Node& node);

/// Whether the node is an If whose branches give some output different ranks. Where a rank is unknown, a Squeeze at the
/// end of only one branch counts as a difference.
bool branchesDifferInRank(const Model& model, const Node& node);

/// Whether the node works on sequences, optional values or strings.
bool handlesContainersOrText(const Node& node);

struct Bounds {
    float low, high;
};

/// Returns the output bounds of a Relu, or of a Clip with constant limits. Returns nullopt for any other node.
std::optional<Bounds> clipBounds(const Model& model, const Node& node);

}  // namespace ql
