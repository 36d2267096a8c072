#include <atomic>

#include "kernels/cpu/algebra.h"
#include "kernels/cpu/matrix.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"
#include "kernels/statistics.h"

namespace ql::cpu {
namespace {

using Row = Eigen::Array<float, 1, Eigen::Dynamic>;

/// One row of weights to round. Each level must lie between `least` and `greatest`.
struct RowProblem {
    Row weights, scales, least, greatest;
    Row pull;  // how far the errors of the earlier rows ask each weight to move
};

/// Both of these fill in the row's levels, and the errors that the later rows are to cancel.
void roundApart(const RowProblem& row, Row& levels, Row& errors) {
    levels = ((row.weights + row.pull) / row.scales).rint().min(row.greatest).max(row.least);
    errors = row.weights - levels * row.scales;
}

/// With GᵀG = M Mᵀ, the loss is ‖Lᵀ E M‖². So the columns too go from the last to the first, and the later rows cancel
/// E M, with M's columns scaled to a diagonal of 1.
void roundInTurn(const ConstView& outputs, const RowProblem& row, Row& levels, Row& errors) {
    errors.setZero();
    for (int64_t c = levels.size(); c-- > 0;) {
        const float side = errors[c] / outputs(c, c);
        levels[c] =
            std::clamp(std::rint((row.weights[c] + row.pull[c] + side) / row.scales[c]), row.least[c], row.greatest[c]);
        const float error = row.weights[c] - levels[c] * row.scales[c];
        errors.head(c) += error * outputs.row(c).head(c).array();
        errors[c] = error + side;
    }
}

/// `values` are the weights of the grid's columns from `column` on, and become their levels. `outputs` is the factor
/// for these columns, or invalid.
void roundColumns(const SortedFactor& inputs, const Tensor& outputs, View values, int64_t column, const Grid& grid) {
    constexpr int64_t kBlock = 32;
    const int64_t depth = values.rows();
    const int64_t count = values.cols();
    const Matrix identity = inputs.lower.valid() ? Matrix() : Matrix(Matrix::Identity(depth, depth));
    const ConstView lower = inputs.lower.valid() ? ConstView(matrixOf(inputs.lower)) : ConstView(identity);
    const std::vector<int64_t> places = inputs.places();
    const auto rowOf = [&](const Tensor& parameters, int64_t k) {
        return Eigen::Map<const Row>(parameters.data<float>() + grid.blockOf(k) * parameters.dim(-1) + column, count);
    };
    Matrix errors(depth, count);
    RowProblem row;
    Row levels(count);
    Row own(count);
    for (int64_t last = depth; last > 0; last -= kBlock) {
        const int64_t first = std::max<int64_t>(last - kBlock, 0);
        Matrix pull = Matrix::Zero(last - first, count);
        gemm('T', lower.block(last, first, depth - last, last - first), 'N', errors.bottomRows(depth - last), pull);
        for (int64_t j = last; j-- > first;) {
            const int64_t k = inputs.order[j];
            row.weights = values.row(k);
            row.scales = rowOf(grid.scales, k);
            row.pull = pull.row(j - first) / lower(j, j);
            row.least.setConstant(count, static_cast<float>(grid.least));
            row.greatest.setConstant(count, static_cast<float>(grid.greatest));
            if (grid.zeros.valid()) {
                row.least -= rowOf(grid.zeros, k);
                row.greatest -= rowOf(grid.zeros, k);
            }
            if (const int64_t other = k ^ 1; grid.pairsSaturate && other < depth && places[other] > j) {
                row.least = row.least.max(-kPairLimit - values.row(other).array());
                row.greatest = row.greatest.min(kPairLimit - values.row(other).array());
            }
            // A pruned weight stays zero, which sparse kernels rely on.
            row.least = (row.weights == 0).select(0.0F, row.least);
            row.greatest = (row.weights == 0).select(0.0F, row.greatest);
            outputs.valid() ? roundInTurn(matrixOf(outputs), row, levels, own) : roundApart(row, levels, own);
            values.row(k) = levels;
            errors.row(j) = own;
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
            roundColumns(groups[tile / tiles], {}, values, first, grid);
            if (values.allFinite()) {
                result.middleCols(first, values.cols()) = values.cast<int8_t>();
            } else {
                isFinite = false;
            }
        }
    });
    return isFinite ? levels : Tensor();
}

Tensor roundBothWays(const SortedFactor& inputs, std::span<const SortedFactor> outputs, const Tensor& w,
                     const Grid& grid) {
    std::vector<int64_t> starts;
    SortedFactor all;
    for (const SortedFactor& block : outputs) {
        starts.push_back(std::ssize(all.order));
        for (const int64_t column : block.order) all.order.push_back(starts.back() + column);
    }
    const Tensor values = take(w, 1, all.order);
    Grid sorted = grid;
    sorted.scales = take(grid.scales, 1, all.order);
    if (grid.zeros.valid()) sorted.zeros = take(grid.zeros, 1, all.order);
    parallelFor(std::ssize(outputs), 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
            roundColumns(inputs, outputs[i].lower, matrixOf(values).middleCols(starts[i], std::ssize(outputs[i].order)),
                         starts[i], sorted);
    });
    return isAllFinite(values) ? take(values, 1, all.places()).to(DType::Int8) : Tensor();
}

}  // namespace ql::cpu
