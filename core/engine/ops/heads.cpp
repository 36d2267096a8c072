#include "core/engine/ops/heads.h"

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
    Tensor hidden(DType::Bool, {queries, keys});
    for (int64_t i = 0; i < queries; ++i) {
        for (int64_t j = 0; j < keys; ++j) {
            const int64_t distance = j - (firstQuery + i);
            const bool isOutside = (before >= 0 && -distance > before) || (after >= 0 && distance > after);
            hidden.data()[i * keys + j] = isOutside || j >= filled ? 1 : 0;
        }
    }
    return hidden;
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
