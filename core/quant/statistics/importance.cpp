#include "core/quant/statistics/importance.h"

#include <cmath>
#include <numeric>

#include "kernels/expression.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {

Tensor tokenEmphasis(const Tensor& rows) {
    Program program;
    const Expr centred = load(program, rows) - load(program, cpu::meanRow(rows));
    std::vector<float> energies =
        reduce(evaluate(centred * centred, DType::Float32), {false, true}, Reduction::Sum).values<float>();
    std::vector<float> sorted = energies;
    std::ranges::sort(sorted);
    const float usual = std::max(sorted[sorted.size() / 2], 1e-6F * sorted.back());
    for (float& energy : energies) energy = energy > usual ? std::sqrt(usual / energy) : 1;
    return Tensor::of(energies, {rows.dim(0), 1});
}

Tensor weightedMean(const Tensor& rows, const Tensor& emphasis) {
    if (!emphasis.valid()) return cpu::meanRow(rows);
    const Tensor weights = compute(Fn::Mul, emphasis, emphasis).reshaped({1, emphasis.size()});
    return cpu::multiplyGroups(compute(Fn::Div, weights, reduce(weights, {true, true}, Reduction::Sum)), rows, 1);
}

ColumnSample ColumnSample::of(const std::vector<float>& sizes, int64_t most) {
    if (std::ssize(sizes) <= most) return {};
    std::vector<int64_t> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int64_t column) { return sizes[column]; });
    const int64_t largest = most / 4;
    const double stride = static_cast<double>(std::ssize(order) - largest) / static_cast<double>(most - largest);
    std::vector<int64_t> indices(order.begin(), order.begin() + largest);
    for (int64_t i = 0; i < most - largest; ++i)
        indices.push_back(order[largest + static_cast<int64_t>((static_cast<double>(i) + 0.5) * stride)]);
    std::vector<float> factors(largest, 1);
    factors.resize(most, static_cast<float>(std::sqrt(stride)));
    return {indices, Tensor::of(factors)};
}

Tensor ColumnSample::takeFrom(const Tensor& x) const {
    return indices.empty() || !x.valid() ? x : take(x, x.rank() - 1, indices);
}

}  // namespace ql
