// Facts about operators that both running and lowering need.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Conv, ConvTranspose, MatMul or Gemm.
bool isProduct(const Node& node);

/// Of a product whose weights have this shape, of two axes or more.
int64_t outputChannels(const Node& product, const Shape& weights);

/// Whether each element of each output is one of its first input's, so that quantizing before or after is the same.
bool picksElements(const Node& node);

/// Q, DQ, Cast between floats, and Identity: their result stands for their input.
bool onlyConverts(const Model& model, const Node& node);

struct Bounds {
    float low, high;
};

/// Of a Relu, or a Clip between fixed limits.
std::optional<Bounds> clipBounds(const Model& model, const Node& node);

}  // namespace ql
