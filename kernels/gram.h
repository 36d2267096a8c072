// XᵀX of a layer's input rows, and the systems that are solved with it. All matrices are float32. Each function works
// where its first operand is, on the CPU or on the device that algebraDevice() has returned, and brings the others
// over.
#pragma once

#include "kernels/tensor.h"

namespace ql {

/// Returns `device` if it can do this algebra, and rows of `depth` values repay their transfer. Otherwise it returns
/// null, which stands for the CPU.
Device* algebraDevice(Device* device, int64_t depth);

/// XᵀX, summed over parts of X's rows.
struct Gram {
    void add(const Tensor& rows);
    /// Returns the energy of each column of X, on the CPU.
    Tensor diagonal() const;
    /// Returns the matrix for X's columns in this order.
    Gram reordered(const std::vector<int64_t>& order) const;

    Tensor sums;  // on the CPU, only the diagonal and what lies below it count
};

Tensor multiplyMatrices(const Tensor& a, const Tensor& b);

/// Adds aᵀ × b to `sums`, in place.
void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b);

/// Overwrites the sums with the lower Cholesky factor of XᵀX + λ, and returns it. λ is `damping` times the median
/// diagonal. What lies above the diagonal has no meaning. The result is invalid if XᵀX is not positive definite.
Tensor factorDamped(const Gram& gram, double damping);

/// Solves (XᵀX + λ) x = b, with λ as above. The result is invalid if XᵀX is not positive definite.
Tensor solveDamped(const Gram& gram, double damping, const Tensor& b);

}  // namespace ql
