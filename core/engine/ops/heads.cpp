#include "core/engine/ops/heads.h"

#include <numeric>

#include "kernels/movement.h"

namespace ql {

Tensor splitHeads(const Tensor& x, int64_t heads) {
    require(x.rank() == 3 && heads > 0 && x.dim(2) > 0 && x.dim(2) % heads == 0, "{} heads do not fit shape {}", heads,
            x.shape());
    return transpose(x.reshaped({x.dim(0), x.dim(1), heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

Tensor joinHeads(const Tensor& x) {
    return transpose(x, {0, 2, 1, 3}).reshaped({x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Tensor KeyWindow::hiddenKeys(int64_t queries, int64_t keys) const {
    Program program;
    return evaluate(hides(program, queries, keys), DType::Bool);
}

Expr KeyWindow::hides(Program& program, int64_t queries, int64_t keys) const {
    constexpr int64_t kMostExact = 1 << 24;
    if (queries + keys > kMostExact) unsupported("there is no native kernel for attention over {} keys", keys);
    const auto counting = [&](int64_t first, const Shape& shape) {
        const Tensor positions(DType::Float32, shape);
        std::iota(positions.span<float>().begin(), positions.span<float>().end(), static_cast<float>(first));
        return load(program, positions);
    };
    const Expr key = counting(0, {keys});
    const Expr distance = key - counting(firstQuery, {queries, 1});
    Expr hidden = compute(Fn::LessEqual, static_cast<double>(filled), key);
    if (before >= 0) hidden = compute(Fn::Max, hidden, distance < -static_cast<double>(before));
    return after >= 0 ? compute(Fn::Max, hidden, static_cast<double>(after) < distance) : hidden;
}

Tensor HeadProducts::multiply(Linear& linear, const Tensor& x, const Tensor& shared) {
    const size_t heads = x.rank() - 3;
    Shape shape = x.shape();
    shape[heads + 1] *= shape[heads] / shared.dim(-3);
    shape[heads] = shared.dim(-3);
    const Tensor product = linear.run({.x = x.reshaped(shape), .w = shared, .mayRound = true}).to(x.type());
    shape = x.shape();
    shape.back() = product.dim(-1);
    return product.reshaped(shape);
}

}  // namespace ql
