#pragma once

#include "kernels/tensor.h"

namespace ql {

/// How far values lie from their reference, pooled over any number of tensors.
struct Difference {
    double signal = 0;  // the sum of squares of the reference's finite values
    double noise = 0;   // of the errors; infinite if a value is not finite where its reference is, or shapes differ
    uint64_t count = 0;

    void add(const Tensor& reference, const Tensor& values);

    /// In dB. Infinity if there is no error.
    double sqnr() const;
};

}  // namespace ql
