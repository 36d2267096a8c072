// Facts about operators that both running and quantizing need.
#pragma once

#include "core/model/model.h"
#include "core/model/operator_traits.h"

namespace ql {

/// Conv, ConvTranspose, MatMul or Gemm.
bool isConvOrMatMul(const Node& node);

/// Of a product whose weights have this shape, of two axes or more.
int64_t outputChannels(const Node& product, const Shape& weights);

/// The axis of a product's weights along which its output channels lie; for a grouped ConvTranspose, those of one
/// group.
size_t weightChannelAxis(const Node& product, size_t rank);

/// Whether a BatchNormalization only applies its stored mean and variance to each channel.
bool isInference(const Node& batchNorm);
double epsilonOf(const Node& norm);
/// What a BatchNormalization multiplies each channel by, computed in `type`.
Tensor batchNormFactor(const Node& batchNorm, const Tensor& scale, const Tensor& variance, DType type);

/// The stored matrix that a Transpose makes this tensor from; invalid if there is none.
TensorId matrixBeforeTranspose(const Model& model, TensorId id);

bool isDequantized(const Model& model, TensorId id);

/// Whether each element of each output is one of its first input's, so that quantizing before or after is the same.
bool picksElements(const Node& node);

/// Q, DQ, Cast between floats, and Identity: their result stands for their input.
bool onlyConverts(const Model& model, const Node& node);

/// Whether it is an If whose branches give some result in different ranks, as a Squeeze in one alone does.
bool branchesDifferInRank(const Model& model, const Node& node);

/// Whether it works on sequences, optional values or strings.
bool handlesContainersOrText(const Node& node);

struct Bounds {
    float low, high;
};

/// Of a Relu, or a Clip between fixed limits.
std::optional<Bounds> clipBounds(const Model& model, const Node& node);

}  // namespace ql
