#include "kernels/rows.h"

#include <Eigen/Core>

namespace ql::reference {
namespace {

using Row = Eigen::Map<Eigen::ArrayXd>;

template <class Work>
Tensor mapRows(const Tensor& x, int64_t length, const Work& work) {
    const Tensor result = x.to(DType::Float64).clone();
    for (int64_t first = 0; first < result.size(); first += length) work(Row(result.data<double>() + first, length));
    return result.to(x.type());
}

}  // namespace

Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm) {
    const auto exponential = [](double value) { return std::exp(value); };  // Eigen's own never reaches zero
    return mapRows(x, length, [&](Row row) {
        row -= row.maxCoeff();
        row -= std::log(row.unaryExpr(exponential).sum());
        if (!logarithm) row = row.unaryExpr(exponential);
    });
}

Tensor normalizeRows(const Tensor& x, const RowNorm& norm) {
    const Tensor scale = norm.scale.to(DType::Float64);
    const Tensor bias = norm.bias.to(DType::Float64);
    return mapRows(x, norm.length, [&](Row row) {
        if (norm.centres) row -= row.mean();
        row /= std::sqrt(row.square().mean() + norm.epsilon);
        if (scale.valid()) row *= Row(scale.data<double>(), norm.length);
        if (bias.valid()) row += Row(bias.data<double>(), norm.length);
    });
}

}  // namespace ql::reference
