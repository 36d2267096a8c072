#include "kernels/linear_algebra.h"

#include <Eigen/Cholesky>

#include "kernels/cpu/algebra.h"
#include "kernels/cpu/matrix.h"
#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

constexpr int64_t kPanel = 128;

Matrix inverseOfLower(const ConstView& lower) {
    return lower.cast<double>()
        .triangularView<Eigen::Lower>()
        .solve(Eigen::MatrixXd::Identity(lower.rows(), lower.rows()))
        .cast<float>();
}

}  // namespace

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

void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b) {
    gemm('T', matrixOf(a), 'N', matrixOf(b), matrixOf(sums), 1, 1);
}

void addLowerGram(const Tensor& sums, const Tensor& x) {
    const int64_t size = x.dim(1);
    for (int64_t first = 0; first < size; first += kPanel) {
        const int64_t width = std::min(kPanel, size - first);
        gemm('T', matrixOf(x).rightCols(size - first), 'N', matrixOf(x).middleCols(first, width),
             matrixOf(sums).block(first, first, size - first, width), 1, 1);
    }
}

Tensor reorderedLower(const Tensor& matrix, const std::vector<int64_t>& order) {
    Tensor result = Tensor::zeros(DType::Float32, matrix.shape());
    const auto from = matrixOf(matrix);
    auto to = matrixOf(result);
    for (int64_t i = 0; i < from.rows(); ++i)
        for (int64_t j = 0; j <= i; ++j) to(i, j) = from(std::max(order[i], order[j]), std::min(order[i], order[j]));
    return result;
}

// It works a panel of columns at a time, so that oneDNN does nearly all of the arithmetic.
bool factor(const Tensor& matrix, const Tensor& diagonal) {
    auto lower = matrixOf(matrix);
    const int64_t size = lower.cols();
    lower.diagonal() = Eigen::Map<const Eigen::VectorXf>(diagonal.data<float>(), size);
    for (int64_t first = 0; first < size; first += kPanel) {
        const int64_t width = std::min(kPanel, size - first);
        Matrix panel = lower.block(first, first, size - first, width);
        gemm('N', lower.bottomLeftCorner(size - first, first), 'T', lower.block(first, 0, width, first), panel, -1, 1);
        const Eigen::LLT<Eigen::MatrixXd> top(panel.topRows(width).cast<double>());
        if (top.info() != Eigen::Success) return false;
        const Matrix corner = Eigen::MatrixXd(top.matrixL()).cast<float>();
        gemm('N', panel, 'T', inverseOfLower(corner), lower.block(first, first, size - first, width));
        lower.block(first, first, width, width) = corner;
    }
    return true;
}

void solve(const Tensor& factor, const Tensor& b) {
    const auto lower = matrixOf(factor);
    const int64_t size = lower.rows();
    auto x = matrixOf(b);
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
}

}  // namespace ql::cpu
