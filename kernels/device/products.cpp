// Floats go to the libraries as they are. Symmetric int8 weights meet rows of patches in the library's integer product.
// Everything else, and whatever a library declines, goes to the direct kernels.
#include <cstring>
#include <numeric>

#include "kernels/device/launch.h"
#include "kernels/movement.h"

namespace ql::device {
namespace {

constexpr int64_t kIntegerTile = 16;

/// A small vector's copy on the device, sent again only when its content changes.
class Mirror {
public:
    const Tensor& of(const Tensor& values, Device* device) {
        if (!values.valid() || values.device() != nullptr) return copy_ = values;
        if (!source_.valid() || source_.byteSize() != values.byteSize() || copy_.device() == nullptr ||
            std::memcmp(source_.data(), values.data(), values.byteSize()) != 0)
            copy_ = values.on(device);
        source_ = values;
        return copy_;
    }

private:
    Tensor source_, copy_;
};

/// What a product keeps between runs, and the steps that all kinds share.
class Kit {
public:
    /// `arrange` works on the weights where they are. Constant ones then stay on the device, in the store.
    Tensor weights(const Operands& operands, const std::string& form,
                   const std::function<Tensor(const Tensor&)>& arrange) {
        Device* device = operands.x.device();
        const auto pack = [&] { return arrange(operands.w).on(device); };
        if (!operands.packer) return pack();
        Tensor& kept = weights_[form];
        if (!kept.valid()) kept = operands.packer(formatted("{} {}", device->name(), form), pack);
        return kept;
    }

    Summer summer(const Operands& operands, const Tensor& x, const Tensor& w, const Tensor& sums) {
        const Tensor& zeros = zeros_.of(operands.wZero.empty() ? Tensor() : Tensor::of(operands.wZero), x.device());
        return {x.data(), w.data(), x.type(), w.type(), operands.xZero, dataOrNull<int32_t>(zeros), sums.data()};
    }

    const Tensor& bias(const Operands& operands) {
        return bias_.of(operands.bias.to(DType::Float32), operands.x.device());
    }

    /// `sums` are in `result`'s order, and may be `result`; with `totals`, they are rows of padded length.
    Tensor finish(const Operands& operands, const Tensor& sums, const Tensor& result, size_t channelAxis,
                  const Tensor& totals = {}, int xZero = 0) {
        if (sums.data() == result.data() && !operands.bias.valid() && !operands.residual.valid() && !operands.clips())
            return result;
        const uint32_t channels = narrowed(result.shape()[channelAxis]);
        const Tensor residual = operands.residual.on(result.device()).inLayout(result.layout());
        launch(result,
               FinishTask{result.size(), sums.data(), sums.type(), channels, narrowed(result.strides()[channelAxis]),
                          totals.valid() ? narrowed(sums.dim(-1)) : channels, dataOrNull<int32_t>(totals),
                          dataOrNull<float>(scales_.of(operands.scales, result.device())),
                          dataOrNull<float>(bias(operands)), dataOrNull<float>(residual), xZero, operands.low,
                          operands.high, result.data(), result.type(), operands.resultScale,
                          static_cast<float>(operands.resultZero)});
        return result;
    }

private:
    std::map<std::string, Tensor> weights_;
    Mirror zeros_, bias_, scales_;
};

template <class Work>
LibraryKernel prepare(Device& device, const Work& work) {
    LibraryKernel kernel;
    device.withRoom([&] { kernel = device.driver().prepare(work); });
    return kernel;
}

/// With a `bias`, the channels-last result starts as that: at each attempt, since one that failed may have added to it.
void call(const LibraryKernel& kernel, const Tensor& x, const Tensor& w, const Tensor& result,
          const Tensor& bias = {}) {
    const std::shared_ptr<void> workspace = x.device()->allocate(kernel.workspaceBytes);
    x.device()->withRoom([&] {
        if (bias.valid()) copy({result.size() / bias.size(), bias.size()}, {bias, {0, 1}}, {result, {bias.size(), 1}});
        kernel.run(x.data(), w.data(), result.data(), workspace.get());
    });
}

Tensor sumsFor(const Operands& operands, const Tensor& result) {
    const DType type = isByte(operands.x.type()) ? DType::Int32 : DType::Float32;
    return type == result.type() ? result : Tensor(type, result.shape(), result.layout(), result.device());
}

void checkOperands(const Operands& operands, DeviceKernel kernel) {
    operands.x.device()->need(kernel, operands.x.type());
    if (!(operands.x.type() == DType::Float32 || isHalf(operands.x.type()) || isByte(operands.x.type())) ||
        operands.x.size() == 0 || operands.w.size() == 0)
        unsupported("a device has no product of these operands");
}

/// Constant int8 weights without zero points, times patches of a channels-last `x`.
class IntegerProduct {
public:
    IntegerProduct(const Operands& operands, const Slide& slide, int64_t channels, int64_t rows, int64_t columns)
        : slide_(slide), channels_(channels), columns_(columns) {
        const auto padded = [](int64_t size) { return ceilDiv(size, kIntegerTile) * kIntegerTile; };
        const int64_t depth = padded(channels * slide.taps());
        if (!isByte(operands.x.type()) || operands.w.type() != DType::Int8 || !operands.wZero.empty() ||
            !operands.packer || rows * std::max(depth, padded(columns)) > INT32_MAX)
            return;
        sizes_ = {1, narrowed(rows), narrowed(depth), narrowed(padded(columns)), true, 0};
        kernel_ = prepare(*operands.x.device(), LibraryProduct{DType::Int8, sizes_});
    }

    bool isPossible() const { return kernel_.run != nullptr; }

    /// `byChannel` turns the weights into [columns, taps × channels].
    Tensor run(const Operands& operands, const Tensor& x, const Tensor& result, size_t channelAxis,
               const std::string& form, const std::function<Tensor(const Tensor&)>& byChannel) {
        const Tensor w = kit_.weights(operands, "int8 " + form, [&](const Tensor& given) {
            const Tensor rows = byChannel(given.on(nullptr));
            Tensor padded = Tensor::zeros(DType::Int8, {sizes_.columns, sizes_.depth});
            for (int64_t row = 0; row < columns_; ++row)
                copyElements(rows, row * rows.dim(1), padded, row * sizes_.depth, rows.dim(1));
            return padded;
        });
        const Tensor totals = kit_.weights(operands, "totals " + form, [&](const Tensor& given) {
            return ql::reduce(byChannel(given.on(nullptr)).to(DType::Int32), {false, true}, Reduction::Sum);
        });
        const int shift = x.type() == DType::UInt8 ? 128 : 0;
        const Tensor patches(DType::Int8, {sizes_.rows, sizes_.depth}, Layout::Plain, x.device());
        const Tensor sums(DType::Int32, {sizes_.rows, sizes_.columns}, Layout::Plain, x.device());
        launch(patches,
               PatchTask{patches.size(), x.data<uint8_t>(), patches.data<int8_t>(), narrowed(channels_), sizes_.depth,
                         slide_, static_cast<uint8_t>(shift), static_cast<int8_t>(operands.xZero - shift)});
        call(kernel_, patches, w, sums);
        return kit_.finish(operands, sums, result, channelAxis, totals, operands.xZero - shift);
    }

private:
    Slide slide_;
    int64_t channels_, columns_;
    Matrices sizes_{};
    LibraryKernel kernel_;
    Kit kit_;
};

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

/// Float32 stays plain, which the library prefers without TF32. A 16-bit result starts as the bias, so that the
/// library can add to it before it rounds.
Product libraryConvolution(const ConvShape& shape, const Operands& operands) {
    const DType type = operands.x.type();
    if (!isFloat(type) || shape.transposed || (isHalf(type) && operands.bias.valid() && operands.bias.type() != type) ||
        (isHalf(type) && operands.clips()))
        return {};
    Window even = shape.window;
    for (size_t axis = 0; axis < even.rank(); ++axis) {
        even.input[axis] += std::abs(even.padBegin[axis] - even.padEnd[axis]);
        even.padBegin[axis] = even.padEnd[axis] = std::min(even.padBegin[axis], even.padEnd[axis]);
    }
    const Layout layout = isHalf(type) ? Layout::ChannelsLast : Layout::Plain;
    const auto count = [](int64_t size) { return static_cast<int32_t>(narrowed(size)); };
    const LibraryKernel kernel =
        prepare(*operands.x.device(), LibraryConvolution{type, isHalf(type), isHalf(type) && operands.bias.valid(),
                                                         count(shape.batch), count(shape.inChannels),
                                                         count(shape.outChannels), count(shape.groups), slideOf(even)});
    if (!kernel.run) return {};
    return [shape, kernel, layout, kit = Kit(), bias = Mirror()](Operands& given) mutable {
        const Tensor w = kit.weights(given, layout == Layout::Plain ? "plain" : "channels last",
                                     [&](const Tensor& weights) { return weights.inLayout(layout); });
        const Tensor result(given.x.type(), shape.resultShape(), layout, given.x.device());
        call(kernel, withExcessPadding(given.x, shape.window).inLayout(layout), w, result,
             layout == Layout::Plain ? Tensor() : bias.of(given.bias, result.device()));
        return layout == Layout::Plain ? kit.finish(given, result, result, 1) : result;
    };
}

}  // namespace

NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands) {
    checkOperands(operands, DeviceKernel::Convolution);
    if (Product product = libraryConvolution(shape, operands)) return {product, "cudnn"};
    const Slide slide = slideOf(shape.window, shape.transposed);
    const auto resultOf = [shape](const Operands& given) {
        return Tensor(given.result, shape.resultShape(), Layout::ChannelsLast, given.x.device());
    };
    if (shape.groups == 1 && !shape.transposed) {
        if (IntegerProduct product(operands, slide, shape.inChannels, shape.batch * slide.outputs(), shape.outChannels);
            product.isPossible()) {
            const auto byChannel = [](const Tensor& w) {
                return transpose(w, axisOrder(w.rank(), Layout::ChannelsLast))
                    .reshaped({w.dim(0), w.size() / w.dim(0)});
            };
            return {[=](Operands& given) mutable {
                        return product.run(given, given.x.inLayout(Layout::ChannelsLast), resultOf(given), 1, "taps",
                                           byChannel);
                    },
                    "cublaslt int8"};
        }
    }
    return {[shape, slide, resultOf, kit = Kit()](Operands& given) mutable {
                const Tensor x = given.x.inLayout(Layout::ChannelsLast);
                const Tensor w = kit.weights(given, "plain", &Tensor::plain);
                const Tensor result = resultOf(given);
                const Tensor sums = sumsFor(given, result);
                launch(sums, DirectConvolutionTask{sums.size(), kit.summer(given, x, w, sums), narrowed(shape.groups),
                                                   narrowed(shape.inChannels / shape.groups),
                                                   narrowed(shape.outChannels / shape.groups), slide});
                return kit.finish(given, sums, result, 1);
            },
            "direct"};
}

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
        return Tensor(given.result, shape.resultShape(), Layout::Plain, given.x.device());
    };
    const size_t channelAxis = shape.batch.size() + 1;
    if (isShared) {
        if (IntegerProduct product(operands, slideOf({}), shape.depth, sizes.rows, shape.columns);
            product.isPossible()) {
            const auto byChannel = [transposed = shape.transposed](const Tensor& w) {
                return transposed ? w : transpose(w, {1, 0});
            };
            return {[=](Operands& given) mutable {
                        return product.run(given, given.x.plain(), resultOf(given), channelAxis,
                                           sizes.transposed ? "rows" : "columns", byChannel);
                    },
                    "cublaslt int8"};
        }
    }
    const LibraryKernel kernel = isFloat(operands.x.type())
                                     ? prepare(*operands.x.device(), LibraryProduct{operands.x.type(), sizes})
                                     : LibraryKernel();
    return {[=, kit = Kit()](Operands& given) mutable {
                const Tensor x = shape.stacked(given.x);
                const Tensor kept = kit.weights(given, "plain", &Tensor::plain);
                const Tensor w = isShared ? kept : shape.stacked(kept);
                const Tensor result = resultOf(given);
                const Tensor sums = sumsFor(given, result);
                kernel.run ? call(kernel, x, w, sums)
                           : launch(sums, DirectProductTask{sums.size(), kit.summer(given, x, w, sums), sizes});
                return kit.finish(given, sums, result, channelAxis);
            },
            kernel.run ? "cublaslt" : "direct"};
}

}  // namespace ql::device
