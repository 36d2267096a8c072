// Attention in float32, a block of queries at a time, so that its scores never leave the cache.
#pragma once

#include "kernels/program.h"

namespace ql::cpu {

/// One of attention's products alone: [batch..., rows, depth] × [batch..., depth, columns], neither of them empty.
Tensor multiplyBatch(const Tensor& x, const Tensor& w);

/// softmax(scaling(queries × keys, factor) + mask) × values, with the softmax along the last axis.
struct Attention {
    Tensor queries;  // [batch..., rows, depth]
    Tensor keys;     // [batch..., depth, length]
    Tensor values;   // [batch..., length, width]
    Tensor factor;   // optional; one value
    Tensor mask;     // optional; is broadcast to [batch..., rows, length]
    Fn scaling = Fn::Mul;
};

/// Gives the bits that its operators give one by one. The result is invalid unless the operands have those shapes with
/// a batch, and enough rows to pay for packing the keys and values.
Tensor attend(const Attention& attention);

}  // namespace ql::cpu
