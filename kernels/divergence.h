#pragma once

#include "kernels/tensor.h"

namespace ql {

/// How one row of logits differs from its reference.
struct RowDivergence {
    double kl;  // of the softmaxes, from the reference's, in nats. NaN if that has none; infinite if only the other has
                // none
    double referenceNorm, norm;  // the logarithms of the softmaxes' denominators
    int64_t referenceBest, best;
};

/// Of two plain float32 tensors of one shape, whose last axis has the classes.
std::vector<RowDivergence> rowDivergences(const Tensor& reference, const Tensor& logits);

}  // namespace ql
