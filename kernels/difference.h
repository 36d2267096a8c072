#pragma once

#include "kernels/tensor.h"

namespace ql {

/// How far values lie from their reference, pooled over any number of tensors.
struct Difference {
    double signal = 0;     // the sum of squares of the reference's finite values
    double noise = 0;      // of the errors; infinite if a value is not finite where its reference is, or shapes differ
    double power = 0;      // of the values
    double largest = 0;    // error
    uint64_t count = 0;    // of the reference's finite values: the others cannot be compared
    uint64_t skipped = 0;  // the others

    void add(const Tensor& reference, const Tensor& values);
    void merge(const Difference& other);

    /// In dB. Infinity if there is no error.
    double sqnr() const;
    /// Of the angle between all values and all references.
    double cosine() const;
};

/// For each index of `axis`, of two tensors of one shape whose values fit float32.
std::vector<Difference> differenceByChannel(const Tensor& reference, const Tensor& values, size_t axis);

}  // namespace ql
