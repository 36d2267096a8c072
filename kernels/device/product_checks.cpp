#include "kernels/device/checker.h"
#include "kernels/device/driver.h"
#include "kernels/expression.h"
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

/// How a check's operands differ from constant symmetric weights with a bias. Float32 also has a residual.
struct Form {
    bool hasBias = true;
    bool rectifies = false;      // and then x holds a NaN, which must come through
    bool hasZeroPoints = false;  // the weights are of x's type, and are not constant unless they are a convolution's
    bool quantizes = false;
};

Operands operandsOf(Checker& c, DType type, const Shape& w, const Shape& result, int64_t channels, const Form& form) {
    Operands operands{.w = c.noise(w, isByte(type) && !form.hasZeroPoints ? DType::Int8 : type), .mayRound = true};
    if (!form.hasZeroPoints || w.size() > 3)
        operands.packer = [](const std::string&, const std::function<Tensor()>& pack) { return pack(); };
    if (form.hasBias) operands.bias = c.noise({channels}, isByte(type) ? DType::Float32 : type);
    if (form.rectifies) operands.low = 0;
    if (type == DType::Float32) operands.residual = c.noise(result);
    if (!isByte(type)) return operands;
    operands.xZero = 17;
    operands.scales = broadcastTo(Tensor::scalar(0x1p-12F), {channels});
    if (form.hasZeroPoints) operands.wZero = c.noise({channels}, type).values<int32_t>();
    if (form.quantizes) {
        operands.bias = {};  // so that every value is exact
        operands.result = type;
        operands.resultScale = 0.25F;
        operands.resultZero = 9;
    }
    return operands;
}

/// With a large number for each NaN, which Difference would skip.
Tensor showingNan(const Tensor& x) {
    Program program;
    const Expr value = load(program, x.on(nullptr));
    return ql::evaluate(where(compute(Fn::IsNan, value), 16, value), x.type());
}

NamedProduct make(const ConvShape& shape, const Operands& operands) { return makeConvolution(shape, operands); }
NamedProduct make(const MatMulShape& shape, const Operands& operands) { return makeMatMul(shape, operands); }
Tensor expect(const ConvShape& shape, const Operands& operands) { return reference::convolve(shape, operands); }
Tensor expect(const MatMulShape& shape, const Operands& operands) { return reference::multiply(shape, operands); }

template <class Geometry>
void checkProduct(Checker& c, const std::string& name, const Geometry& shape, const Tensor& x, const Shape& w,
                  int64_t channels, const Form& form) {
    const DType type = x.type();
    const Operands operands = operandsOf(c, type, w, shape.resultShape(), channels, form);
    const bool hasNan = form.rectifies && isFloat(type);
    if (hasNan) copyElements(Tensor::scalar(NAN).to(type), 0, x, 0, 1);
    NamedProduct product;
    const auto compute = [&](const Tensor& input) {
        Operands given = operands;
        given.x = input;
        if (input.device() != nullptr && !product.run) product = make(shape, given);
        const Tensor result = input.device() != nullptr ? product.run(given) : expect(shape, given);
        return hasNan ? showingNan(result) : result;
    };
    KernelCheck* result =
        c.check(std::is_same_v<Geometry, ConvShape> ? DeviceKernel::Convolution : DeviceKernel::MatrixProduct,
                formatted("{}, {}", name, type), x,
                productDecibels(type, c.device.driver().allowsTf32(), mayRoundTwice(shape)), compute);
    if (result != nullptr && product.run) result->name += formatted(" ({})", product.name);
}

void checkMatrixProducts(Checker& c, DType type, int64_t depth, int64_t columns, const Form& form = {}) {
    depth *= c.scale;
    columns *= c.scale;
    const Tensor x = c.noise({3, 11 * c.scale, depth}, type);
    for (const auto& [name, w] : {std::pair<std::string, Shape>("matrix product", {depth, columns}),
                                  {"transposed product", {columns, depth}},
                                  {"batched product", {3, depth, columns}}})
        checkProduct(c, name, MatMulShape(x.shape(), w, w[0] == columns), x, w, columns, form);
}

void checkConvolution(Checker& c, const std::string& name, DType type, const ConvShape& shape, const Form& form = {}) {
    Shape w = shape.transposed ? Shape{shape.inChannels, shape.outChannels / shape.groups}
                               : Shape{shape.outChannels, shape.inChannels / shape.groups};
    for (const int64_t taps : shape.window.kernel) w.push_back(taps);
    const Tensor x = c.image(type, shape.inChannels / c.scale);
    checkProduct(c, name, shape, shape.isPointwise() ? x.inLayout(Layout::ChannelsLast) : x, w, shape.outChannels,
                 form);
}

constexpr std::array kFloats{DType::Float32, DType::Float16, DType::BFloat16};
constexpr std::array kBytes{DType::UInt8, DType::Int8};
constexpr std::array kTypes{DType::Float32, DType::Float16, DType::BFloat16, DType::UInt8, DType::Int8};

/// Of channels that make whole vectors.
ConvShape alignedConvolution(const Checker& c) { return {2, 16 * c.scale, 24 * c.scale, 1, c.window(1, 1)}; }

}  // namespace

void checkPlainProducts(Checker& c) {
    const int64_t in = 6 * c.scale;
    Window spreading = c.window(1, 0);
    spreading.output = {18 * c.scale, 14 * c.scale};
    for (const DType type : kTypes) {
        checkMatrixProducts(c, type, 45, 21, {.rectifies = type == DType::Float32});
        checkConvolution(c, "convolution", type, {2, in, 10 * c.scale, 1, c.window(1, 1)});
        checkConvolution(c, "unevenly padded convolution", type, {2, in, 10 * c.scale, 1, c.window(0, 1)});
        checkConvolution(c, "depthwise convolution", type, {2, in, in, in, c.window(1, 1)});
        if (!isByte(type)) checkConvolution(c, "transposed convolution", type, {2, in, 4, 2, spreading, true});
    }
}

void checkWideEpilogues(Checker& c) {
    for (const DType type : kFloats) checkMatrixProducts(c, type, 48, 24, {.rectifies = true});
    for (const DType type : kBytes)
        checkConvolution(c, "convolution", type, alignedConvolution(c), {.quantizes = true});
}

void checkTunedProducts(Checker& c) {
    c.addTuned(DeviceKernel::RoundedProduct);
    for (const DType type : {DType::Float16, DType::BFloat16}) checkMatrixProducts(c, type, 48, 24, {.hasBias = false});

    c.addTuned(DeviceKernel::ProductEpilogue);
    const Shape pixels = c.window(0, 0).input;
    const ConvShape pointwise{
        2, 16 * c.scale, 24 * c.scale, 1, {pixels, pixels, {1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}};
    for (const DType type : kFloats) {
        checkMatrixProducts(c, type, 48, 24);
        checkConvolution(c, "pointwise convolution", type, pointwise);
    }

    c.addTuned(DeviceKernel::ConvolutionGraph);
    for (const DType type : kFloats) {
        if (type == DType::Float32 && !c.device.driver().allowsTf32()) continue;
        checkConvolution(c, "convolution", type, alignedConvolution(c));
        checkConvolution(c, "convolution and Relu", type, alignedConvolution(c), {.rectifies = true});
    }

    c.addTuned(DeviceKernel::IntegerProduct);
    for (const DType type : kBytes) {
        checkMatrixProducts(c, type, type == DType::Int8 ? 45 : 48, type == DType::Int8 ? 21 : 24,
                            {.hasZeroPoints = true});
        checkConvolution(c, "convolution", type, alignedConvolution(c), {.hasZeroPoints = true, .quantizes = true});
    }

    c.addTuned(DeviceKernel::Depthwise);
    for (const DType type : kTypes)
        for (const int64_t channels : {5 * c.scale, 16 * c.scale})
            checkConvolution(c, formatted("depthwise convolution of {} channels", channels), type,
                             {2, channels, channels, channels, c.window(0, 1)},
                             {.rectifies = true, .hasZeroPoints = true, .quantizes = true});
}

}  // namespace ql::device
