#include "kernels/device/algebra.h"

#include "kernels/device/launch.h"

namespace ql::device {
namespace {

MatrixView viewOf(const Tensor& x, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    const auto size = [](int64_t value) { return static_cast<int32_t>(narrowed(value)); };
    return {x.data<float>() + row * x.dim(1) + column, size(rows), size(columns), size(x.dim(1))};
}

MatrixView viewOf(const Tensor& x) { return viewOf(x, 0, 0, x.dim(0), x.dim(1)); }

/// These calls change an operand in place, so one that has failed cannot be repeated. Only the library's own set-up is.
Solver& readySolver(Device& device) {
    device.withRoom([&] { device.solver()->prepare(); });
    return *device.solver();
}

}  // namespace

Tensor multiplyMatrices(const Tensor& a, const Tensor& b) {
    const Tensor right = b.on(a.device());
    Tensor result(DType::Float32, {a.dim(0), b.dim(1)}, Layout::Plain, a.device());
    readySolver(*a.device()).multiply(viewOf(a), false, viewOf(right), viewOf(result), false);
    return result;
}

void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b) {
    if (a.size() > 0) readySolver(*sums.device()).multiply(viewOf(a), true, viewOf(b), viewOf(sums), true);
}

bool factor(const Tensor& matrix, const Tensor& diagonal) {
    Device& device = *matrix.device();
    const Tensor values = diagonal.on(&device);
    copy(values.shape(), {values, {1}}, {matrix, {matrix.dim(0) + 1}});
    Solver& solver = readySolver(device);
    const Tensor workspace(DType::Float32, {std::max<int64_t>(solver.floatsToFactor(viewOf(matrix)), 1)}, Layout::Plain,
                           &device);
    const Tensor fault = Tensor::zeros(DType::Int32, {1}, &device);
    solver.factor(viewOf(matrix), workspace.span<float>(), fault.data<int32_t>());
    return fault.item<int32_t>() == 0;
}

void solve(const Tensor& factor, const Tensor& b) { readySolver(*b.device()).solve(viewOf(factor), viewOf(b)); }

Tensor roundByGptq(const SortedFactor& inputs, const Tensor& w, const Grid& grid) {
    constexpr int64_t kBlock = 32;
    Device& device = *inputs.lower.device();
    const int64_t depth = w.dim(0);
    const int64_t count = w.dim(1);
    const Tensor weights = w.on(&device);
    const Tensor scales = grid.scales.on(&device);
    const Tensor zeros = grid.zeros.on(&device);
    const Tensor order = uploadIndices(inputs.order, device);
    const Tensor places = uploadIndices(inputs.places(), device);
    const Tensor pull(DType::Float32, {kBlock, count}, Layout::Plain, &device);
    const Tensor errors(DType::Float32, w.shape(), Layout::Plain, &device);
    const Tensor levels(DType::Float32, w.shape(), Layout::Plain, &device);
    for (int64_t last = depth; last > 0; last -= kBlock) {
        const int64_t first = std::max<int64_t>(last - kBlock, 0);
        if (last < depth)
            readySolver(device).multiply(viewOf(inputs.lower, last, first, depth - last, last - first), true,
                                         viewOf(errors, last, 0, depth - last, count),
                                         viewOf(pull, 0, 0, last - first, count), false);
        launch(levels, GptqTask{.count = count,
                                .lower = inputs.lower.data<float>(),
                                .indices = order.data<int32_t>(),
                                .places = places.data<int32_t>(),
                                .pull = last < depth ? pull.data<float>() : nullptr,
                                .x = weights.data<float>(),
                                .scale = scales.data<float>(),
                                .zeros = dataOrNull<float>(zeros),
                                .errors = errors.data<float>(),
                                .result = levels.data<float>(),
                                .depth = narrowed(depth),
                                .first = narrowed(first),
                                .last = narrowed(last),
                                .block = narrowed(grid.block > 0 ? grid.block : depth),
                                .least = static_cast<float>(grid.least),
                                .greatest = static_cast<float>(grid.greatest),
                                .pairLimit = grid.pairsSaturate ? kPairLimit : 0});
    }
    const Tensor found = levels.on(nullptr);
    return cpu::isAllFinite(found) ? found.to(DType::Int8) : Tensor();
}

}  // namespace ql::device
