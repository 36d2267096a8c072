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

/// The lower Cholesky factor of XᵀX plus a diagonal, a panel of columns at a time. Empty if there is none.
Matrix factorGram(const Matrix& x, const Eigen::VectorXf& diagonal) {
    constexpr int64_t kPanel = 128;
    const int64_t size = x.cols();
    Matrix lower(size, size);
    for (int64_t first = 0; first < size; first += kPanel) {
        const int64_t width = std::min(kPanel, size - first);
        Matrix panel(size - first, width);
        gemm('T', x.rightCols(size - first), 'N', x.middleCols(first, width), panel);
        gemm('N', lower.bottomLeftCorner(size - first, first), 'T', lower.block(first, 0, width, first), panel, -1, 1);
        panel.diagonal() += diagonal.segment(first, width);
        const Eigen::LLT<Eigen::MatrixXd> top(panel.topRows(width).cast<double>());
        if (top.info() != Eigen::Success) return {};
        const Matrix inverse = top.matrixL().solve(Eigen::MatrixXd::Identity(width, width)).cast<float>();
        gemm('N', panel, 'T', inverse, lower.block(first, first, size - first, width));
        lower.block(first, first, width, width) = Eigen::MatrixXd(top.matrixL()).cast<float>();
    }
    return lower;
}

}  // namespace

/// One group's rows, in order of rising input energy.
class Gptq::Group {
public:
    Group(const ConstView& x, double damping) : order_(x.cols()), place_(x.cols()) {
        Eigen::RowVectorXf energy = Eigen::RowVectorXf::Zero(x.cols());
        for (const auto& row : x.rowwise()) energy += row.cwiseAbs2();
        std::iota(order_.begin(), order_.end(), 0);
        std::ranges::stable_sort(order_, {}, [&](int64_t k) { return energy[k]; });
        for (int64_t j = 0; j < x.cols(); ++j) place_[order_[j]] = j;
        const Eigen::VectorXf sorted = energy(order_).transpose();
        const int64_t idle = std::ranges::count_if(order_, [&](int64_t k) { return energy[k] <= 0; });
        if (idle == sorted.size() || !sorted.allFinite()) return;
        // A share of each channel's own energy keeps the huge ones apart in float32.
        constexpr float kOwnShare = 1e-3F;
        const auto floor = static_cast<float>(damping) * sorted[(idle + sorted.size()) / 2];
        lower_ = factorGram(x(Eigen::indexing::all, order_), sorted.array() * kOwnShare + floor);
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

Gptq::Gptq(const Tensor& x, int64_t groups, double damping) {
    const int64_t depth = x.dim(1) / groups;
    for (int64_t group = 0; group < groups; ++group)
        groups_.push_back(std::make_shared<const Group>(matrixOf(x).middleCols(group * depth, depth), damping));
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
