// Kernels over the rows of a plain float tensor: its last `length` elements, again and again.
#pragma once

#include <optional>

#include "kernels/function.h"
#include "kernels/tensor.h"

namespace ql {

struct RowNorm {
    int64_t length;
    double epsilon;
    Tensor scale;         // optional; `length` floats
    Tensor bias;          // optional, like the scale
    bool centres = true;  // else it only divides by the root mean square
};

/// How attention turns its scores into shares: softmax(scaling(scores, factor) + mask). Each step rounds to `type`.
struct Weighing {
    DType type;      // also of the mask and the result; the scores may still be float32
    int64_t length;  // of a row of scores
    Fn scaling = Fn::Mul;
    std::optional<float> factor;
    Tensor mask;             // optional; is broadcast
    bool zeroesNan = false;  // as PyTorch does, for a row that is all masked
};

/// With the kernel that suits the tensor's type and place.
Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm);
Tensor weighScores(const Tensor& scores, const Weighing& weighing);
Tensor normalizeRows(const Tensor& x, const RowNorm& norm);

namespace cpu {  // float32
Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm);
Tensor softmaxRowsInPlace(const Tensor& x, int64_t length);
Tensor normalizeRows(const Tensor& x, const RowNorm& norm);
}  // namespace cpu

namespace reference {
Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm);
Tensor normalizeRows(const Tensor& x, const RowNorm& norm);
}  // namespace reference

}  // namespace ql
