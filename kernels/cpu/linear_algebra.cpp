// GPTQ needs no inverse. With XᵀX = L Lᵀ, the error is ‖Lᵀ E‖², whose row j holds only the rows of E from j on. So the
// rows are rounded from the last to the first, each towards the value that makes its own term zero.
#include "kernels/linear_algebra.h"

#include <oneapi/dnnl/dnnl.h>

#include <Eigen/Cholesky>
#include <atomic>
#include <numeric>

#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Ref<Matrix>;
using ConstView = Eigen::Ref<const Matrix>;

Eigen::Map<Matrix> matrixOf(const Tensor& tensor) { return {tensor.data<float>(), tensor.dim(0), tensor.dim(1)}; }

/// c = alpha × a × b + beta × c, with a or b transposed where its letter is 'T'.
void gemm(char formOfA, const ConstView& a, char formOfB, const ConstView& b, View c, float alpha = 1, float beta = 0) {
    const int64_t depth = formOfA == 'T' ? a.rows() : a.cols();
    if (c.size() == 0 || depth == 0) return;
    const dnnl_status_t status =
        dnnl_sgemm(formOfA, formOfB, c.rows(), c.cols(), depth, alpha, a.data(), a.outerStride(), b.data(),
                   b.outerStride(), beta, c.data(), c.outerStride());
    if (status != dnnl_success) throw std::bad_alloc();
}

constexpr int64_t kPanel = 128;

/// Adds XᵀX to `sum`, on and below its diagonal.
void addLowerGram(View sum, const ConstView& x) {
    for (int64_t first = 0; first < x.cols(); first += kPanel) {
        const int64_t width = std::min(kPanel, x.cols() - first);
        gemm('T', x.rightCols(x.cols() - first), 'N', x.middleCols(first, width),
             sum.block(first, first, x.cols() - first, width), 1, 1);
    }
}

Matrix inverseOfLower(const ConstView& lower) {
    return lower.cast<double>()
        .triangularView<Eigen::Lower>()
        .solve(Eigen::MatrixXd::Identity(lower.rows(), lower.rows()))
        .cast<float>();
}

/// Returns the lower Cholesky factor of XᵀX after damping, or an empty matrix if there is none. It works a panel of
/// columns at a time, so that oneDNN does nearly all of the arithmetic.
Matrix dampedFactor(Matrix lower, double damping) {
    // A share of each channel's own energy keeps the huge ones apart in float32.
    constexpr float kOwnShare = 1e-3F;
    const int64_t size = lower.cols();
    std::vector<float> energies(lower.diagonal().begin(), lower.diagonal().end());
    std::erase(energies, 0.0F);
    if (energies.empty() || !lower.diagonal().allFinite()) return {};
    std::ranges::sort(energies);
    lower.diagonal().array() +=
        lower.diagonal().array() * kOwnShare + static_cast<float>(damping) * energies[energies.size() / 2];
    for (int64_t first = 0; first < size; first += kPanel) {
        const int64_t width = std::min(kPanel, size - first);
        Matrix panel = lower.block(first, first, size - first, width);
        gemm('N', lower.bottomLeftCorner(size - first, first), 'T', lower.block(first, 0, width, first), panel, -1, 1);
        const Eigen::LLT<Eigen::MatrixXd> top(panel.topRows(width).cast<double>());
        if (top.info() != Eigen::Success) return {};
        const Matrix corner = Eigen::MatrixXd(top.matrixL()).cast<float>();
        gemm('N', panel, 'T', inverseOfLower(corner), lower.block(first, first, size - first, width));
        lower.block(first, first, width, width) = corner;
    }
    return lower;
}

/// Returns the indices in order of rising energy.
std::vector<int64_t> risingOrder(const Eigen::VectorXf& energies) {
    std::vector<int64_t> order(energies.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t k) { return energies[k]; });
    return order;
}

/// Returns a Gram matrix with its rows and columns in this order. Only its lower half is read and written.
Matrix reordered(const ConstView& gram, const std::vector<int64_t>& order) {
    Matrix result = Matrix::Zero(gram.rows(), gram.rows());
    for (int64_t i = 0; i < gram.rows(); ++i)
        for (int64_t j = 0; j <= i; ++j)
            result(i, j) = gram(std::max(order[i], order[j]), std::min(order[i], order[j]));
    return result;
}

}  // namespace

/// One group's rows, in order of rising input energy.
class Gptq::Group {
public:
    /// `gram` is XᵀX with its rows and columns in `order`.
    Group(std::vector<int64_t> order, Matrix gram, double damping)
        : order_(std::move(order)), place_(order_.size()), lower_(dampedFactor(std::move(gram), damping)) {
        for (int64_t j = 0; j < std::ssize(order_); ++j) place_[order_[j]] = j;
    }

    bool isValid() const { return lower_.size() > 0; }

    /// `values` are the weights of the columns from `column` on, and become their levels.
    void round(View values, int64_t column, const Grid& grid) const {
        constexpr int64_t kBlock = 32;
        using Row = Eigen::Array<float, 1, Eigen::Dynamic>;
        const int64_t depth = values.rows();
        const int64_t count = values.cols();
        const auto rowOf = [&](const Tensor& parameters, int64_t k) {
            return Eigen::Map<const Row>(parameters.data<float>() + grid.blockOf(k) * parameters.dim(-1) + column,
                                         count);
        };
        const auto least = static_cast<float>(grid.least);
        const auto greatest = static_cast<float>(grid.greatest);
        Matrix errors(depth, count);
        Row level = Row::Zero(count);
        for (int64_t last = depth; last > 0; last -= kBlock) {
            const int64_t first = std::max<int64_t>(last - kBlock, 0);
            Matrix pull = Matrix::Zero(last - first, count);
            if (isValid())
                gemm('T', lower_.block(last, first, depth - last, last - first), 'N', errors.bottomRows(depth - last),
                     pull);
            for (int64_t j = last; j-- > first;) {
                const int64_t k = order_[j];
                auto row = values.row(k).array();
                level = ((row + pull.row(j - first).array() / (isValid() ? lower_(j, j) : 1)) / rowOf(grid.scales, k))
                            .rint();
                if (const int64_t other = k ^ 1; grid.pairsSaturate && other < depth && place_[other] > j)
                    level =
                        level.min(kPairLimit - values.row(other).array()).max(-kPairLimit - values.row(other).array());
                if (grid.zeros.valid()) {
                    level = level.min(greatest - rowOf(grid.zeros, k)).max(least - rowOf(grid.zeros, k));
                } else {
                    level = level.min(greatest).max(least);
                }
                level = (row == 0).select(0.0F, level);  // a pruned weight stays zero, which sparse kernels rely on
                errors.row(j) = row - level * rowOf(grid.scales, k);
                row = level;
                for (int64_t i = first; i < j && isValid(); ++i) pull.row(i - first) += lower_(j, i) * errors.row(j);
            }
        }
    }

private:
    static constexpr float kPairLimit = 128;

    std::vector<int64_t> order_, place_;
    Matrix lower_;
};

Tensor multiplyGroups(const Tensor& x, const Tensor& w, int64_t groups) {
    const int64_t depth = w.dim(0);
    const int64_t width = w.dim(1) / groups;
    Tensor result(DType::Float32, {x.dim(0), w.dim(1)});
    auto y = matrixOf(result);
    if (groups > 1 && width == 1) {
        const Matrix filters = matrixOf(w).transpose();
        parallelFor(x.dim(0), grainFor(x.dim(1)), [&](int64_t first, int64_t last) {
            for (int64_t row = first; row < last; ++row)
                y.row(row) = Eigen::Map<const Matrix>(x.data<float>() + row * x.dim(1), groups, depth)
                                 .cwiseProduct(filters)
                                 .rowwise()
                                 .sum();
        });
        return result;
    }
    for (int64_t group = 0; group < groups; ++group)
        gemm('N', matrixOf(x).middleCols(group * depth, depth), 'N', matrixOf(w).middleCols(group * width, width),
             y.middleCols(group * width, width));
    return result;
}

Tensor meanRow(const Tensor& x) {
    Tensor mean(DType::Float32, {1, x.dim(1)});
    const Matrix weights = Matrix::Constant(1, x.dim(0), 1 / static_cast<float>(x.dim(0)));
    gemm('N', weights, 'N', matrixOf(x), matrixOf(mean));
    return mean;
}

Energies energiesOf(std::span<const float> matrix, int64_t columns, std::span<const float> weights) {
    const Eigen::Map<const Matrix> x(matrix.data(), std::ssize(matrix) / columns, columns);
    Energies energies{std::vector<float>(x.rows()), std::vector<float>(columns)};
    Eigen::Map<Eigen::RowVectorXf> sums(energies.columns.data(), columns);
    for (int64_t row = 0; row < x.rows(); ++row) {
        energies.rows[row] = x.row(row).squaredNorm();
        sums += (weights.empty() ? 1 : weights[row]) * x.row(row).cwiseAbs2();
    }
    return energies;
}

void Gram::add(const Tensor& rows) {
    if (!sums.valid()) sums = Tensor::zeros(DType::Float32, {rows.dim(1), rows.dim(1)});
    addLowerGram(matrixOf(sums), matrixOf(rows));
}

void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b) {
    gemm('T', matrixOf(a), 'N', matrixOf(b), matrixOf(sums), 1, 1);
}

Tensor solveDamped(const Gram& gram, double damping, const Tensor& b) {
    const Matrix lower = dampedFactor(matrixOf(gram.sums), damping);
    const int64_t size = lower.rows();
    if (size == 0) return {};
    Tensor result = b.clone();
    auto x = matrixOf(result);
    std::vector<Matrix> inverses;
    for (int64_t first = 0; first < size; first += kPanel) {
        const int64_t width = std::min(kPanel, size - first);
        inverses.push_back(inverseOfLower(lower.block(first, first, width, width)));
        Matrix rest = x.middleRows(first, width);
        gemm('N', lower.block(first, 0, width, first), 'N', x.topRows(first), rest, -1, 1);
        gemm('N', inverses.back(), 'N', rest, x.middleRows(first, width));
    }
    for (int64_t panel = std::ssize(inverses); panel-- > 0;) {
        const int64_t first = panel * kPanel;
        const int64_t width = inverses[panel].rows();
        const int64_t after = size - first - width;
        Matrix rest = x.middleRows(first, width);
        gemm('T', lower.block(first + width, first, after, width), 'N', x.bottomRows(after), rest, -1, 1);
        gemm('T', inverses[panel], 'N', rest, x.middleRows(first, width));
    }
    return result;
}

Gptq::Gptq(const Tensor& x, int64_t groups, double damping) {
    const int64_t depth = x.dim(1) / groups;
    for (int64_t group = 0; group < groups; ++group) {
        const ConstView own = matrixOf(x).middleCols(group * depth, depth);
        Eigen::RowVectorXf energies = Eigen::RowVectorXf::Zero(depth);
        for (const auto& row : own.rowwise()) energies += row.cwiseAbs2();
        const std::vector<int64_t> order = risingOrder(energies.transpose());
        Matrix gram = Matrix::Zero(depth, depth);
        addLowerGram(gram, Matrix(own(Eigen::indexing::all, order)));
        groups_.push_back(std::make_shared<const Group>(order, std::move(gram), damping));
    }
}

Gptq::Gptq(const Gram& gram, double damping) {
    const std::vector<int64_t> order = risingOrder(matrixOf(gram.sums).diagonal());
    groups_.push_back(std::make_shared<const Group>(order, reordered(matrixOf(gram.sums), order), damping));
}

Tensor Gptq::round(const Tensor& w, const Grid& grid) const {
    constexpr int64_t kTile = 192;  // columns at a time
    if (groups_.size() == 1 && !groups_[0]->isValid()) return {};
    const int64_t width = w.dim(1) / std::ssize(groups_);
    const int64_t tiles = ceilDiv(width, kTile);
    const Tensor levels(DType::Int8, w.shape());
    Eigen::Map<Eigen::Matrix<int8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> result(levels.data<int8_t>(),
                                                                                              w.dim(0), w.dim(1));
    std::atomic<bool> isFinite = true;
    parallelFor(tiles * std::ssize(groups_), 1, [&](int64_t begin, int64_t end) {
        for (int64_t tile = begin; tile < end && isFinite; ++tile) {
            const int64_t first = tile / tiles * width + tile % tiles * kTile;
            Matrix values = matrixOf(w).middleCols(first, std::min(kTile, width - tile % tiles * kTile));
            groups_[tile / tiles]->round(values, first, grid);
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
