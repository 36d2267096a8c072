// A convolution takes the first of these that applies and that the library accepts: the depthwise kernel, cuDNN's
// graph, a matrix product, cuDNN's plain convolution, and the direct kernel.
#include <numeric>

#include "kernels/device/integer_product.h"
#include "kernels/expression.h"
#include "kernels/movement.h"

namespace ql::device {
namespace {

Tensor resultOf(const ConvShape& shape, const Operands& operands, Layout layout = Layout::ChannelsLast) {
    return {resultTypeOf(operands), shape.resultShape(), layout, operands.x.device()};
}

/// To [outChannels, taps × inChannels].
Tensor byChannel(const Tensor& w) {
    return transpose(w, axisOrder(w.rank(), Layout::ChannelsLast)).reshaped({w.dim(0), w.size() / w.dim(0)});
}

Matrices matricesOf(const ConvShape& shape) {
    return {1,
            narrowed(shape.batch * elementCount(shape.window.output)),
            narrowed(shape.inChannels),
            narrowed(shape.outChannels),
            true,
            0};
}

NamedProduct depthwise(const ConvShape& shape, const Operands& operands) {
    const Slide slide = slideOf(shape.window, shape.transposed);
    if (!shape.isDepthwise() || shape.transposed || !operands.packer || operands.result == DType::Int32 ||
        slide.taps() > DepthwiseTask::kMostExactTaps || !operands.x.device()->has(DeviceKernel::Depthwise))
        return {};
    const auto run = [shape, slide, kit = Kit()](Operands given) mutable {
        const Tensor w = kit.weights(given, "depthwise", [&](const Tensor& weights) {
            const Tensor byTap = transpose(byChannel(weights.on(nullptr)), {1, 0}).to(DType::Float32);
            return given.wZero.empty() ? byTap : compute(Fn::Sub, byTap, Tensor::of(given.wZero).to(DType::Float32));
        });
        const Tensor x = given.x.inLayout(Layout::ChannelsLast);
        Tensor result = resultOf(shape, given);
        given.residual = given.residual.on(x.device()).inLayout(result.layout());
        const bool isWide = allowsLanes(x, shape.inChannels);
        launch(result, DepthwiseTask{threadsFor(result, isWide), isWide, x.data(), x.type(), xZeroOf(given),
                                     w.data<float>(), slide, kit.epilogue(given, result, 1)});
        return result;
    };
    return {run, "depthwise"};
}

/// The library pads both sides equally, so any excess is added to the input first.
Tensor withExcessPadding(Tensor x, const Window& window) {
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        const int64_t excess = window.padBegin[axis] - window.padEnd[axis];
        if (excess == 0) continue;
        Shape indices(window.input[axis] + std::abs(excess), -1);
        std::iota(indices.begin() + std::max<int64_t>(excess, 0), indices.end() + std::min<int64_t>(excess, 0), 0);
        x = ql::take(x, axis + 2, indices, Tensor::zeros(x.type(), {}));
    }
    return x;
}

/// Tensor cores read channels-last. Without them, the library prefers plain float32.
bool usesTensorCores(const Operands& operands) {
    const Device& device = *operands.x.device();
    return isHalf(operands.x.type()) ||
           (device.driver().allowsTf32() && device.has(DeviceKernel::ConvolutionGraph, DType::Float32));
}

bool suitsLibrary(const ConvShape& shape, const Operands& operands) {
    const DType type = operands.x.type();
    return isFloat(type) && !shape.transposed && resultTypeOf(operands) == type &&
           (!operands.bias.valid() || operands.bias.type() == type);
}

LibraryConvolution describe(const ConvShape& shape, const Operands& operands) {
    Window even = shape.window;
    for (size_t axis = 0; axis < even.rank(); ++axis) {
        even.input[axis] += std::abs(even.padBegin[axis] - even.padEnd[axis]);
        even.padBegin[axis] = even.padEnd[axis] = std::min(even.padBegin[axis], even.padEnd[axis]);
    }
    const auto count = [](int64_t size) { return static_cast<int32_t>(narrowed(size)); };
    return {
        operands.x.type(),        usesTensorCores(operands), false,        count(shape.batch), count(shape.inChannels),
        count(shape.outChannels), count(shape.groups),       slideOf(even)};
}

NamedProduct byLibrary(const ConvShape& shape, Device& device, const LibraryConvolution& work) {
    const LibraryKernel kernel = prepare(device, work);
    if (!kernel.run) return {};
    const auto run = [shape, work, kernel, kit = Kit()](Operands given) mutable {
        const Layout layout = work.channelsLast ? Layout::ChannelsLast : Layout::Plain;
        const Tensor result = resultOf(shape, given, layout);
        given.w = kit.weights(given, work.channelsLast ? "channels last" : "plain",
                              [&](const Tensor& w) { return w.inLayout(layout); });
        given.x = withExcessPadding(given.x, shape.window).inLayout(layout);
        if (!work.adds) return kit.callAndFinish(kernel, work.epilogue, given, result, result, 1);
        const Tensor bias = kit.ownBias(given);
        call(*result.device(), kernel, {.x = given.x.data(), .w = given.w.data(), .result = result.data()},
             [&] { copy({result.size() / bias.size(), bias.size()}, {bias, {0, 1}}, {result, {bias.size(), 1}}); });
        given.bias = {};
        return kit.finish(given, result, result, 1);
    };
    return {run, work.epilogue.addsBias ? "cudnn graph" : "cudnn"};
}

NamedProduct graph(const ConvShape& shape, const Operands& operands) {
    Device& device = *operands.x.device();
    if (!suitsLibrary(shape, operands) || !usesTensorCores(operands) || !operands.bias.valid() ||
        !device.has(DeviceKernel::ConvolutionGraph, operands.x.type()) || shape.inChannels / shape.groups % 8 != 0 ||
        shape.outChannels / shape.groups % 8 != 0)
        return {};
    LibraryConvolution work = describe(shape, operands);
    work.epilogue = {isHalf(work.type), true, operands.residual.valid(),
                     operands.low == 0 && operands.high == HUGE_VALF};
    if (NamedProduct product = byLibrary(shape, device, work); product.run || !work.epilogue.rectifies) return product;
    work.epilogue.rectifies = false;
    return byLibrary(shape, device, work);
}

/// A 16-bit result starts as the bias, so that the library can add to it before it rounds.
NamedProduct plainLibrary(const ConvShape& shape, const Operands& operands) {
    if (!suitsLibrary(shape, operands)) return {};
    LibraryConvolution work = describe(shape, operands);
    work.adds = isHalf(work.type) && operands.bias.valid();
    return byLibrary(shape, *operands.x.device(), work);
}

NamedProduct pointwise(const ConvShape& shape, const Operands& operands) {
    if (!shape.isPointwise() || shape.transposed || operands.x.layout() != Layout::ChannelsLast ||
        !operands.x.device()->has(DeviceKernel::ProductEpilogue, operands.x.type()))
        return {};
    const FloatProduct product(operands, matricesOf(shape));
    if (!product.isPossible()) return {};
    const auto run = [shape, product, kit = Kit()](Operands given) mutable {
        given.w = kit.weights(given, "plain", &Tensor::plain);
        given.x = given.x.inLayout(Layout::ChannelsLast);
        return product.run(kit, given, resultOf(shape, given), 1);
    };
    return {run, product.name()};
}

NamedProduct byPatches(const ConvShape& shape, const Operands& operands) {
    if (shape.groups != 1 || shape.transposed) return {};
    IntegerProduct product(operands, slideOf(shape.window), matricesOf(shape));
    if (!product.isPossible()) return {};
    const auto run = [shape, product](Operands& given) mutable {
        return product.run(given, given.x.inLayout(Layout::ChannelsLast), resultOf(shape, given), 1, "taps", byChannel);
    };
    return {run, "cublaslt int8"};
}

NamedProduct direct(const ConvShape& shape) {
    const auto run = [shape, slide = slideOf(shape.window, shape.transposed), kit = Kit()](Operands& given) mutable {
        const Tensor x = given.x.inLayout(Layout::ChannelsLast);
        const Tensor w = kit.weights(given, "plain", &Tensor::plain);
        const Tensor result = resultOf(shape, given);
        const Tensor sums = sumsFor(given, result);
        launch(sums, DirectConvolutionTask{sums.size(), kit.summer(given, x, w, sums), narrowed(shape.groups),
                                           narrowed(shape.inChannels / shape.groups),
                                           narrowed(shape.outChannels / shape.groups), slide});
        return kit.finish(given, sums, result, 1);
    };
    return {run, "direct"};
}

}  // namespace

NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands) {
    checkOperands(operands, DeviceKernel::Convolution);
    for (const auto make : {depthwise, graph, pointwise, byPatches, plainLibrary})
        if (NamedProduct product = make(shape, operands); product.run) return product;
    return direct(shape);
}

}  // namespace ql::device
