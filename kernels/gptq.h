// GPTQ needs no inverse. With XᵀX = L Lᵀ, the error is ‖Lᵀ E‖², whose row j holds only the rows of E from j on. So the
// rows are rounded from the last to the first, each towards the value that makes its own term zero.
#pragma once

#include "kernels/gram.h"
#include "kernels/grid.h"

namespace ql {

/// The Cholesky factor of a Gram matrix whose columns were sorted by rising energy.
struct SortedFactor {
    static SortedFactor of(const Gram& gram, double damping);

    /// Returns the inverse of `order`.
    std::vector<int64_t> places() const;

    std::vector<int64_t> order;
    Tensor lower;  // invalid if the matrix is not positive definite
};

/// GPTQ: rounds weights one row at a time, the one with the most input energy first, and moves the rows that are left
/// so as to cancel the error in x × w. It holds the factor of XᵀX, so one serves all the layers that read x.
/// A weight that is exactly zero stays so.
class Gptq {
public:
    /// XᵀX is damped by `damping` times its median diagonal. `x` is on the CPU, and `device` does the work if that
    /// pays.
    Gptq(const Tensor& x, int64_t groups, double damping, Device* device = nullptr);
    /// Works where the sums are.
    Gptq(const Gram& gram, double damping);

    /// The levels of all columns, or with one group, of any of them. Invalid if XᵀX is not positive definite. The
    /// operands and the result are on the CPU.
    ///
    /// `outputs` may have the factors of GᵀG for consecutive blocks of w's columns, where G holds the gradients of x ×
    /// w. Each weight's error is then also fed to the other columns of its block, as in YAQA. That needs one group and
    /// a grid of blocks, and always runs on the CPU.
    Tensor round(const Tensor& w, const Grid& grid, std::span<const SortedFactor> outputs = {}) const;

private:
    std::vector<SortedFactor> groups_;
};

/// With Grid::pairsSaturate, the magnitude that the levels of two neighbouring rows may reach together.
constexpr float kPairLimit = 128;

}  // namespace ql
