#include "kernels/device/checker.h"
#include "kernels/device/driver.h"
#include "kernels/movement.h"
#include "kernels/reference/product.h"

namespace ql::device {
namespace {

constexpr double kLibraryDecibels = 80;  // Winograd and FFT convolutions lose some; TF32 would give under 70

/// cuDNN may pad channels that are no multiple of 8, and round the sums before it adds the bias.
bool mayRoundTwice(const ConvShape& shape) {
    return !shape.transposed && (shape.inChannels / shape.groups % 8 != 0 || shape.outChannels / shape.groups % 8 != 0);
}
bool mayRoundTwice(const MatMulShape&) { return false; }

/// A 16-bit result that is rounded once differs only where a sum lies on a tie; one summed in 16 bits is far off.
double productDecibels(DType type, bool allowsTf32, bool roundsTwice) {
    if (isHalf(type) && roundsTwice) return twoRoundingsDecibels(type);
    if (type == DType::BFloat16 || (type == DType::Float32 && allowsTf32)) return 60;
    return type == DType::Float16 ? 72 : kLibraryDecibels;
}

template <class Geometry>
void checkProduct(Checker& c, DeviceKernel kernel, const std::string& name, const Geometry& shape, const Tensor& x,
                  const Shape& w, int64_t channels, NamedProduct (*make)(const Geometry&, const Operands&),
                  Tensor (*reference)(const Geometry&, const Operands&)) {
    const DType type = x.type();
    Operands operands{.w = c.noise(w, isByte(type) ? DType::Int8 : type),
                      .packer = [](const std::string&, const std::function<Tensor()>& pack) { return pack(); }};
    operands.bias = c.noise({channels}, isByte(type) ? DType::Float32 : type);
    if (isByte(type)) {
        operands.xZero = 17;
        operands.scales = broadcastTo(Tensor::scalar(0x1p-12F), {channels});
    } else if (type == DType::Float32) {
        operands.residual = c.noise(shape.resultShape());
        operands.low = 0;
    }
    const auto with = [&](const Tensor& input) {
        Operands given = operands;
        given.x = input;
        return given;
    };
    NamedProduct product;
    const double least = productDecibels(type, c.device.driver().allowsTf32(), mayRoundTwice(shape));
    KernelCheck* result = c.check(
        kernel, formatted("{}, {}", name, type), x, least,
        [&](const Tensor& input) {
            Operands given = with(input);
            if (!product.run) product = make(shape, given);
            return product.run(given);
        },
        [&](const Tensor& input) { return reference(shape, with(input)); });
    if (result != nullptr && product.run) result->name += formatted(" ({})", product.name);
}

void checkMatrixProducts(Checker& c, DType type) {
    const int64_t depth = 45 * c.scale;
    const int64_t columns = 21 * c.scale;
    const Tensor x = c.noise({3, 11 * c.scale, depth}, type);
    for (const auto& [name, w] : {std::pair<std::string, Shape>("matrix product", {depth, columns}),
                                  {"transposed product", {columns, depth}},
                                  {"batched product", {3, depth, columns}}})
        checkProduct(c, DeviceKernel::MatrixProduct, name, MatMulShape(x.shape(), w, w[0] == columns), x, w, columns,
                     device::makeMatMul, reference::multiply);
}

void checkConvolutions(Checker& c, DType type) {
    const int64_t in = 6 * c.scale;
    const auto convolve = [&](const std::string& name, const ConvShape& shape) {
        const Shape w = shape.transposed ? Shape{in, shape.outChannels / shape.groups, 3, 3}
                                         : Shape{shape.outChannels, in / shape.groups, 3, 3};
        checkProduct(c, DeviceKernel::Convolution, name, shape, c.image(type), w, shape.outChannels,
                     device::makeConvolution, reference::convolve);
    };
    convolve("convolution", {2, in, 10 * c.scale, 1, c.window(1, 1)});
    convolve("unevenly padded convolution", {2, in, 10 * c.scale, 1, c.window(0, 1)});
    convolve("depthwise convolution", {2, in, in, in, c.window(1, 1)});
    Window spreading = c.window(1, 0);
    spreading.output = {18 * c.scale, 14 * c.scale};
    if (!isByte(type)) convolve("transposed convolution", {2, in, 4, 2, spreading, true});
}

}  // namespace

void checkPlainProducts(Checker& c) {
    for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16, DType::UInt8, DType::Int8}) {
        checkMatrixProducts(c, type);
        checkConvolutions(c, type);
    }
}

}  // namespace ql::device
