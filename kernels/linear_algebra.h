// Dense float32 algebra on the CPU, for fitting quantized weights.
#pragma once

#include "kernels/grid.h"

namespace ql::cpu {

/// x is [rows, groups × depth] and w is [depth, columns]. Each group of columns reads its own part of a row.
Tensor multiplyGroups(const Tensor& x, const Tensor& w, int64_t groups);

/// The mean of the rows of a matrix, as a matrix of one row.
Tensor meanRow(const Tensor& x);

/// The sums of squares of each row and of each column of a matrix.
struct Energies {
    std::vector<float> rows, columns;
};
/// `weights` may give each row a weight in the columns' sums.
Energies energiesOf(std::span<const float> matrix, int64_t columns, std::span<const float> weights = {});

/// XᵀX, summed over parts of X's rows.
struct Gram {
    void add(const Tensor& rows);

    Tensor sums;  // only the diagonal and what lies below it count
};

/// Adds aᵀ × b to `sums`, in place.
void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b);

/// Solves (XᵀX + λ) x = b, where λ is `damping` times the median diagonal. Invalid if XᵀX is not positive definite.
Tensor solveDamped(const Gram& gram, double damping, const Tensor& b);

/// GPTQ: rounds weights one row at a time, the one with the most input energy first, and moves the rows that are left
/// so as to cancel the error in x × w. It holds the factor of XᵀX, so one serves all the layers that read x.
/// A weight that is exactly zero stays so.
class Gptq {
public:
    /// XᵀX is damped by `damping` times its median diagonal.
    Gptq(const Tensor& x, int64_t groups, double damping);
    Gptq(const Gram& gram, double damping);

    /// The levels of all columns, or with one group, of any of them. Invalid if XᵀX is not positive definite.
    Tensor round(const Tensor& w, const Grid& grid) const;

private:
    class Group;
    std::vector<std::shared_ptr<const Group>> groups_;
};

}  // namespace ql::cpu
