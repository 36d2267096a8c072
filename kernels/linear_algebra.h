// Dense float32 algebra on the CPU, for fitting quantized weights.
#pragma once

#include "kernels/tensor.h"

namespace ql::cpu {

/// x is [rows, groups × depth] and w is [depth, columns]. Each group of columns reads its own part of a row.
Tensor multiplyGroups(const Tensor& x, const Tensor& w, int64_t groups);

/// The mean of the rows of a matrix, as a matrix of one row.
Tensor meanRow(const Tensor& x);

struct LevelLimits {
    int greatest = 127;
    bool pairsSaturate = false;  // rows 2k and 2k + 1 must not pass 128 together
};

/// GPTQ: rounds w / scales to int8 one row at a time, the one with the most input energy first, and moves the rows that
/// are left so as to cancel the error in x × w. XᵀX is damped by `damping` times its median diagonal. Returns nothing
/// if that is not positive definite.
Tensor roundWithFeedback(const Tensor& x, const Tensor& w, int64_t groups, const Tensor& scales, double damping,
                         LevelLimits limits);

}  // namespace ql::cpu
