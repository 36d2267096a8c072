// Matrix products go to the library. Whatever it declines goes to the direct kernel.
#include "kernels/device/integer_product.h"
#include "kernels/movement.h"

namespace ql::device {

NamedProduct makeMatMul(const MatMulShape& shape, const Operands& operands) {
    checkOperands(operands, DeviceKernel::MatrixProduct);
    const bool isShared = operands.w.rank() == 2;  // then the batch is just more rows
    const int64_t batch = elementCount(shape.batch);
    const Matrices sizes{narrowed(isShared ? 1 : batch),
                         narrowed(shape.rows * (isShared ? batch : 1)),
                         narrowed(shape.depth),
                         narrowed(shape.columns),
                         shape.transposed,
                         isShared ? 0 : narrowed(shape.depth * shape.columns)};
    const auto resultOf = [shape](const Operands& given) {
        return Tensor(resultTypeOf(given), shape.resultShape(), Layout::Plain, given.x.device());
    };
    const size_t channelAxis = shape.batch.size() + 1;
    if (IntegerProduct product(operands, slideOf({}), sizes); product.isPossible()) {
        const auto byChannel = [shape, isShared](const Tensor& given) {
            const Tensor w = isShared ? given : shape.stacked(given);
            Shape order = axisOrder(w.rank(), Layout::Plain);
            if (!shape.transposed) std::swap(order[w.rank() - 2], order.back());
            return transpose(w, order);
        };
        const std::string form =
            formatted("{} {}", shape.transposed ? "rows" : "columns", isShared ? Shape() : shape.batch);
        const auto run = [=](Operands& given) mutable {
            return product.run(given, shape.stacked(given.x), resultOf(given), channelAxis, form, byChannel);
        };
        return {run, "cublaslt int8"};
    }
    const FloatProduct product(operands, sizes);
    const auto run = [=, kit = Kit()](Operands given) mutable {
        const Tensor w = kit.weights(given, "plain", &Tensor::plain);
        given.x = shape.stacked(given.x);
        given.w = isShared ? w : shape.stacked(w);
        const Tensor result = resultOf(given);
        if (product.isPossible()) return product.run(kit, given, result, channelAxis);
        const Tensor sums = sumsFor(given, result);
        launch(sums, DirectProductTask{sums.size(), kit.summer(given, given.x, given.w, sums), sizes});
        return kit.finish(given, sums, result, channelAxis);
    };
    return {run, product.isPossible() ? product.name() : "direct"};
}

}  // namespace ql::device
