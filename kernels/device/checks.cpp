#include "kernels/device/checks.h"

#include "kernels/device/chain_kernels.h"
#include "kernels/device/checker.h"
#include "kernels/expression.h"
#include "kernels/float8.h"
#include "kernels/movement.h"
#include "kernels/reference/elementwise.h"
#include "kernels/rotation.h"

namespace ql::device {
namespace {

/// A 16-bit result differs from the reference only where that lies near a tie.
double roundedDecibels(DType type) {
    return type == DType::Float32 ? kFloat32Decibels : twoRoundingsDecibels(type) + 6;
}

void checkMovement(Checker& c) {
    for (const DType type : {DType::UInt8, DType::Float16, DType::Float32, DType::Int64}) {
        c.check(DeviceKernel::Movement, formatted("transpose, concat and take, {}", type),
                c.image(DType::UInt8).to(type), kExact, [](const Tensor& x) {
                    const Tensor joined = concat({x.inLayout(Layout::ChannelsLast), narrow(x, 1, 1, 3)}, 1);
                    return transpose(ql::take(joined, 2, {4, -1, 0, 0, 8}, Tensor::scalar(7.0F).to(x.type())),
                                     {3, 0, 2, 1});
                });
    }
}

void checkProgram(Checker& c, const std::string& name, const Tensor& x, DType result, double leastDecibels,
                  const std::function<Expr(Expr)>& write) {
    const auto run = [&](const Tensor& input, DType arithmetic) {
        Program program;
        return ql::evaluate(write(load(program, input)), arithmetic, result);
    };
    c.check(
        DeviceKernel::Elementwise, name, x, leastDecibels,
        [&](const Tensor& input) { return run(input, DType::Float32); },
        [&](const Tensor& input) { return run(input, DType::Float64); });
}

void checkConversions(Checker& c) {
    for (const DType type : {DType::Float16, DType::BFloat16})
        checkProgram(c, formatted("rounding to {}", type), c.image(), type, kExact,
                     [](Expr x) { return x * where(x < 0, 0x1p-18, 0x1p12); });
    checkProgram(c, "dequantize, clip and quantize", c.image(DType::UInt8), DType::Int8, kExact, [](Expr x) {
        return quantize(clip(compute(Fn::Dequantize, x, 0.25, 99), -9, 33), 0.5, 70, DType::Int8);
    });
    c.check(DeviceKernel::Elementwise, "8-bit floats", c.image(), kExact, [](const Tensor& x) {
        Program program;
        const Expr value = load(program, x);
        return ql::fromFloat8(ql::toFloat8(ql::evaluate(value * where(value < 0, 0x1p-6, 0x1p8), DType::Float32)));
    });
    checkProgram(c, "16-bit integers", c.image(DType::UInt8).to(DType::UInt16), DType::Int16, kExact,
                 [](Expr x) { return quantize(x * 400, 1, -40000, DType::Int16); });
}

void checkPrograms(Checker& c) {
    const Tensor other = c.noise({6 * c.scale, 1, 7 * c.scale});
    for (Fn fn = Fn::Abs; fn <= Fn::LessEqual; fn = static_cast<Fn>(static_cast<int>(fn) + 1)) {
        if (fn == Fn::BitNot) continue;
        checkProgram(c, formatted("element-wise function {}", static_cast<int>(fn)), c.image(), DType::Float32,
                     kFloat32Decibels, [&](Expr x) { return compute(fn, x, load(*x.program, other)); });
    }
    checkConversions(c);
}

void checkIntegers(Checker& c) {
    const Tensor other = c.noise({6 * c.scale, 1, 7 * c.scale}, DType::Int8).to(DType::Int32);
    c.check(
        DeviceKernel::IntegerArithmetic, "integer arithmetic", c.image(DType::UInt8), kExact, [&](const Tensor& bytes) {
            Program program;
            const Expr x =
                load(program, bytes.to(DType::Int64)) * 0x1p40 - load(program, other);  // past float32's integers
            const Expr y = compute(Fn::Abs, x - compute(Fn::Min, x + 3, load(program, bytes) * 0x1p40));
            return ql::evaluate(where(y < 9, compute(Fn::Neg, y), compute(Fn::Max, y, 50)), DType::Int64, DType::Int32);
        });
}

/// A depth that is a multiple of 8 makes these kernels wide, if they may be.
void checkBlocks(Checker& c, int64_t depth) {
    for (const int bits : {4, 8}) {
        BlockMatrix w{5, depth, 32, bits};
        w.scales = c.noise({w.columns, w.blocks()});
        if (bits == 4) w.zeros = c.noise({w.columns, w.zeroBytes()}, DType::UInt8);
        c.check(DeviceKernel::Blocks, formatted("weights in blocks of {} bits", bits),
                c.noise({w.columns, w.blocks(), w.blockBytes()}, DType::UInt8), kExact, [&](const Tensor& levels) {
                    w.levels = levels;
                    return w.dequantize({4, 0, 2, 4});
                });
    }
    c.check(
        DeviceKernel::Blocks, "rounding blocks of an input", c.noise({9, depth}), kExact,
        [](const Tensor& x) { return roundInputBlocks(x, 32); },
        [](const Tensor& x) { return cpu::roundInputBlocks(x, 32); });
}

void checkRotation(Checker& c) {
    const Tensor cosines = c.noise({9, 8});
    const Tensor sines = c.noise({9, 8});
    c.check(DeviceKernel::Rotation, "rotary embedding", c.noise({2, 3 * c.scale, 2, 24}), kFloat32Decibels,
            [&](const Tensor& x) {
                return Rotation{cosines, sines, true}.apply(Rotation{cosines, sines, false}.apply(x, {0, 1, 7, 8}),
                                                            {3, 2, 1, 0});
            });
}

/// Few, since each is compiled. They cover every way of reading an input, and a tensor that ends inside a vector.
void checkGeneratedChains(Checker& c) {
    c.addTuned(DeviceKernel::GeneratedChain);
    const int64_t rows = 9 * c.scale;
    const Tensor bias = c.noise({32}, DType::Float16);
    const Tensor factors = c.noise({rows, 1});
    const Tensor odd = c.noise({7});
    checkProgram(c, "bias and GELU", c.noise({5, rows, 32}, DType::Float16), DType::Float32, kFloat32Decibels,
                 [&](Expr x) {
                     const Expr sum = x + load(*x.program, bias);
                     return sum * (compute(Fn::Erf, sum) + 1) * load(*x.program, factors);
                 });
    checkProgram(c, "rows of odd length", c.noise({rows, 7}), DType::Float32, kFloat32Decibels,
                 [&](Expr x) { return compute(Fn::Sigmoid, x - load(*x.program, odd)); });
    checkConversions(c);
    if (const std::string& problem = c.device.chains().problem(); !problem.empty())
        c.results.push_back({DeviceKernel::GeneratedChain, "compiling a kernel", problem, 0, DType::Undefined, true});
}

void checkRows(Checker& c, int64_t length, DType type) {
    const Tensor x = c.noise({37 * c.scale, length}, type);
    for (const bool logarithm : {false, true})
        c.check(
            DeviceKernel::Softmax, formatted("{}, {}", logarithm ? "log softmax" : "softmax", type), x,
            roundedDecibels(type), [&](const Tensor& rows) { return ql::softmaxRows(rows, length, logarithm); },
            [&](const Tensor& rows) { return reference::softmaxRows(rows, length, logarithm); });
    for (const bool centres : {true, false}) {
        const RowNorm norm{length, 1e-5, c.noise({length}, type), centres ? c.noise({length}, type) : Tensor(),
                           centres};
        c.check(
            DeviceKernel::Normalization, formatted("{} normalization, {}", centres ? "layer" : "RMS", type), x,
            roundedDecibels(type), [&](const Tensor& rows) { return ql::normalizeRows(rows, norm); },
            [&](const Tensor& rows) { return reference::normalizeRows(rows, norm); });
    }
}

void checkReductions(Checker& c) {
    const Tensor x = c.noise({37 * c.scale, 77 * c.scale});
    for (const auto& [reduction, name] :
         {std::pair(Reduction::Mean, "mean"), {Reduction::Max, "max"}, {Reduction::Min, "min"}}) {
        for (const bool ofRows : {false, true}) {
            const Checker::Work work = [&](const Tensor& values) {
                return ql::reduce(values, {!ofRows, ofRows}, reduction);
            };
            c.check(DeviceKernel::Reduction, formatted("{}{}", name, ofRows ? " of rows" : " of columns"), x,
                    kFloat32Decibels, work, [&](const Tensor& values) { return work(values.to(DType::Float64)); });
        }
    }
}

void checkPools(Checker& c, int64_t channels, DType type) {
    for (const auto& [kind, name] : {std::pair(PoolKind::Max, "max"),
                                     {PoolKind::Average, "average"},
                                     {PoolKind::AveragePadded, "padded average"}}) {
        if (isByte(type) && kind != PoolKind::Max) continue;
        const Pooling pooling{kind, c.window(1, 2)};
        c.check(
            DeviceKernel::Pooling, formatted("{} pool, {}", name, type),
            c.image(type, channels).inLayout(kind == PoolKind::Average ? Layout::Plain : Layout::ChannelsLast),
            isByte(type) ? kExact : roundedDecibels(type), [&](const Tensor& x) { return device::pool(pooling, x); },
            [&](const Tensor& x) { return reference::pool(pooling, x.to(DType::Float32)); });
    }
}

void checkVectors(Checker& c) {
    c.addTuned(DeviceKernel::Vectors);
    for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16, DType::Int8, DType::UInt8}) {
        c.check(DeviceKernel::Movement, formatted("transpose and take, {}", type), c.noise({3, 5 * c.scale, 32}, type),
                kExact, [](const Tensor& x) {
                    return ql::take(transpose(narrow(x, 2, 16, 16), {1, 0, 2}), 0, {4, -1, 0},
                                    Tensor::scalar(7.0F).to(x.type()));
                });
        checkPools(c, 8, type);
        if (isFloat(type)) checkRows(c, 264 * c.scale, type);  // longer than a warp reads at once
    }
    checkWideEpilogues(c);
    checkBlocks(c, 72 * c.scale);
    checkRotation(c);
    checkStatistics(c);
}

/// The device's rows are padded, as the library prefers them.
void checkAttention(Checker& c) {
    c.addTuned(DeviceKernel::Attention);
    const int64_t length = 77 * c.scale + 1;
    for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16}) {
        const Tensor mask = c.noise({2, 1, 1, length}, type);
        copyElements(broadcastTo(Tensor::scalar(-HUGE_VALF).to(type), {length + 3}), 0, mask, 0, length + 3);
        const Weighing weighing{type, length, Fn::Div, 0.375F, mask, true};
        c.check(
            DeviceKernel::Softmax, formatted("scale, mask and softmax, {}", type), c.noise({2, 3, 5, length}),
            roundedDecibels(type), [&](const Tensor& x) { return ql::weighScores(padToMultiple(x, 3, 8), weighing); },
            [&](const Tensor& x) { return padToMultiple(ql::weighScores(x, weighing), 3, 8); });
    }
}

}  // namespace
}  // namespace ql::device

namespace ql {

// Rounding to p bits adds noise of at most 2^-2p / 3 of the signal's power. The device rounds twice and the reference
// once, which adds up to 2^-2p, or 66 dB for FP16 and 48 dB for BF16. The check on the first feed allows 6 dB more for
// a bias that cancels the sum, so it requires 60 dB and 42 dB. It requires 70 dB of FP32, and 50 dB with TF32.
double twoRoundingsDecibels(DType type) { return 20 * std::log10(2.0) * (type == DType::Float16 ? 11 : 8); }

std::vector<KernelCheck> checkKernels(Device& device, int64_t scale) {
    using namespace ql::device;
    Checker c(device, scale);
    checkMovement(c);
    checkPrograms(c);
    checkRows(c, 77 * scale, DType::Float32);
    checkRows(c, 77 * scale, DType::Float16);
    checkReductions(c);
    checkPools(c, 6, DType::Float32);
    c.check(DeviceKernel::Resampling, "cubic resampling", c.image(), kFloat32Decibels,
            [](const Tensor& x) { return resample(x, 2, {-0.3, 0.5, 2.25, 7.9}, {.cubic = true}); });
    checkStatistics(c);
    checkPlainProducts(c);
    checkIntegers(c);
    checkBlocks(c, 72 * scale + 5);
    checkRotation(c);

    checkVectors(c);
    checkAttention(c);
    checkTunedProducts(c);
    if (device.solver() != nullptr) checkSolver(c);
    if (device.chains().compiler) checkGeneratedChains(c);
    return std::move(c.results);
}

}  // namespace ql
