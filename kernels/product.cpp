#include "kernels/product.h"

#include "kernels/movement.h"
#include "kernels/parallel.h"

namespace ql {

bool ConvShape::isPointwise() const {
    const auto isAll = [](const Shape& sizes, int64_t value) {
        return std::ranges::count(sizes, value) == sizes.size();
    };
    return groups == 1 && isAll(window.kernel, 1) && isAll(window.strides, 1) && isAll(window.padBegin, 0) &&
           window.input == window.output;
}

MatMulShape::MatMulShape(const Shape& x, const Shape& w, bool wTransposed) : transposed(wTransposed) {
    require(x.size() >= 2 && w.size() >= 2 && x.back() == w[w.size() - (transposed ? 1 : 2)],
            "cannot multiply {} by {}{}", x, w, transposed ? " transposed" : "");
    batch = broadcastShapes({x.begin(), x.end() - 2}, {w.begin(), w.end() - 2});
    rows = x[x.size() - 2];
    depth = x.back();
    columns = w[w.size() - (transposed ? 2 : 1)];
}

Shape MatMulShape::resultShape() const {
    Shape shape = batch;
    shape.push_back(rows);
    shape.push_back(columns);
    return shape;
}

Tensor MatMulShape::stacked(const Tensor& operand) const {
    Shape full = batch;
    full.insert(full.end(), {operand.dim(-2), operand.dim(-1)});
    return broadcastTo(operand, full);
}

Tensor forEachMatrix(const MatMulShape& shape, const Operands& operands, const Product& plain) {
    Tensor result(operands.result, shape.resultShape());
    const int64_t count = elementCount(shape.batch);
    const auto flat = [&](const Tensor& operand) {
        return shape.stacked(operand).reshaped({count, operand.dim(-2), operand.dim(-1)});
    };
    const Tensor x = flat(operands.x);
    const Tensor w = flat(operands.w);
    const Tensor residual = operands.residual.valid() ? flat(operands.residual) : Tensor();
    // One matrix, or a few large ones, are better divided among the threads inside the product.
    parallelFor(count, count < 4 * threadCount() ? count + 1 : 1, [&](int64_t first, int64_t last) {
        Operands one = operands;
        one.packer = nullptr;
        for (int64_t i = first; i < last; ++i) {
            one.x = select(x, 0, i);
            one.w = select(w, 0, i);
            if (residual.valid()) one.residual = select(residual, 0, i);
            const Tensor matrix = plain(one);
            copyElements(matrix, 0, result, i * matrix.size(), matrix.size());
        }
    });
    return result;
}

}  // namespace ql
