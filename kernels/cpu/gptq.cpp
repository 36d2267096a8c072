#include <atomic>

#include "kernels/cpu/algebra.h"
#include "kernels/cpu/matrix.h"
#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

using Row = Eigen::Array<float, 1, Eigen::Dynamic>;

/// `values` are the weights of the columns from `column` on, and become their levels.
void roundColumns(const SortedFactor& inputs, View values, int64_t column, const Grid& grid) {
    constexpr int64_t kBlock = 32;
    const int64_t depth = values.rows();
    const int64_t count = values.cols();
    const Matrix identity = Matrix::Identity(inputs.lower.valid() ? 0 : depth, inputs.lower.valid() ? 0 : depth);
    const ConstView lower = inputs.lower.valid() ? ConstView(matrixOf(inputs.lower)) : ConstView(identity);
    const std::vector<int64_t> places = inputs.places();
    const auto rowOf = [&](const Tensor& parameters, int64_t k) {
        return Eigen::Map<const Row>(parameters.data<float>() + grid.blockOf(k) * parameters.dim(-1) + column, count);
    };
    const auto least = static_cast<float>(grid.least);
    const auto greatest = static_cast<float>(grid.greatest);
    Matrix errors(depth, count);
    Row level = Row::Zero(count);
    for (int64_t last = depth; last > 0; last -= kBlock) {
        const int64_t first = std::max<int64_t>(last - kBlock, 0);
        Matrix pull = Matrix::Zero(last - first, count);
        gemm('T', lower.block(last, first, depth - last, last - first), 'N', errors.bottomRows(depth - last), pull);
        for (int64_t j = last; j-- > first;) {
            const int64_t k = inputs.order[j];
            auto row = values.row(k).array();
            level = ((row + pull.row(j - first).array() / lower(j, j)) / rowOf(grid.scales, k)).rint();
            if (const int64_t other = k ^ 1; grid.pairsSaturate && other < depth && places[other] > j)
                level = level.min(kPairLimit - values.row(other).array()).max(-kPairLimit - values.row(other).array());
            if (grid.zeros.valid()) {
                level = level.min(greatest - rowOf(grid.zeros, k)).max(least - rowOf(grid.zeros, k));
            } else {
                level = level.min(greatest).max(least);
            }
            level = (row == 0).select(0.0F, level);  // a pruned weight stays zero, which sparse kernels rely on
            errors.row(j) = row - level * rowOf(grid.scales, k);
            row = level;
            for (int64_t i = first; i < j; ++i) pull.row(i - first) += lower(j, i) * errors.row(j);
        }
    }
}

}  // namespace

Tensor roundByGptq(std::span<const SortedFactor> groups, const Tensor& w, const Grid& grid) {
    constexpr int64_t kTile = 192;  // columns at a time
    const int64_t width = w.dim(1) / std::ssize(groups);
    const int64_t tiles = ceilDiv(width, kTile);
    const Tensor levels(DType::Int8, w.shape());
    Eigen::Map<Eigen::Matrix<int8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> result(levels.data<int8_t>(),
                                                                                              w.dim(0), w.dim(1));
    std::atomic<bool> isFinite = true;
    parallelFor(tiles * std::ssize(groups), 1, [&](int64_t begin, int64_t end) {
        for (int64_t tile = begin; tile < end && isFinite; ++tile) {
            const int64_t first = tile / tiles * width + tile % tiles * kTile;
            Matrix values = matrixOf(w).middleCols(first, std::min(kTile, width - tile % tiles * kTile));
            roundColumns(groups[tile / tiles], values, first, grid);
            if (values.allFinite()) {
                result.middleCols(first, values.cols()) = values.cast<int8_t>();
            } else {
                isFinite = false;
            }
        }
    });
    return isFinite ? levels : Tensor();
}

}  // namespace ql::cpu
