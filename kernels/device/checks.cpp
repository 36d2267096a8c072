#include "kernels/device/checks.h"

#include <random>

#include "kernels/device/chain_kernels.h"
#include "kernels/device/kernels.h"
#include "kernels/difference.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reference/elementwise.h"
#include "kernels/reference/product.h"
#include "kernels/timing.h"

namespace ql {
namespace {

constexpr double kExact = HUGE_VAL;
constexpr double kFloat32Decibels = 100;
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

const std::map<DeviceKernel, std::string> kTunedKernels{{DeviceKernel::GeneratedChain, "generated"}};

class Checker {
public:
    Checker(Device& device, int64_t scale)
        : device_(device),
          scale_(scale),
          wereOff_(device.turnedOff()),
          leastChain_(std::exchange(device.chains().leastCount, 0)) {}

    ~Checker() {
        device_.turnedOff() = wereOff_;
        device_.chains().leastCount = leastChain_;
    }

    std::vector<KernelCheck> run() {
        useOnly(std::nullopt);
        checkMovement();
        checkPrograms();
        checkRows();
        checkWindows();
        checkStatistics();
        for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16, DType::UInt8, DType::Int8}) {
            checkMatrixProducts(type);
            checkConvolutions(type);
        }
        if (device_.chains().compiler) checkGeneratedChains();
        return std::move(results_);
    }

private:
    using Work = std::function<Tensor(const Tensor&)>;

    /// Turns off all tuned kernels but one family, to which the checks that follow are then put down.
    void useOnly(std::optional<DeviceKernel> tuned) {
        tuned_ = tuned;
        device_.turnedOff() = wereOff_;
        for (const auto& [kernel, name] : kTunedKernels)
            if (kernel != tuned) device_.turnOff(kernel, DType::Undefined);
    }

    bool hasFailed(DeviceKernel kernel, DType type) const {
        return std::ranges::any_of(results_, [&](const KernelCheck& check) {
            return check.kernel == kernel && !check.problem.empty() &&
                   (check.type == DType::Undefined || check.type == type);
        });
    }

    Tensor noise(const Shape& shape, DType type = DType::Float32) {
        const Tensor values(DType::Float32, shape);
        for (float& value : values.span<float>())
            value = isByte(type) ? static_cast<float>(generator_() % 256) - (type == DType::Int8 ? 128.0F : 0.0F)
                                 : std::normal_distribution<float>()(generator_);
        return values.to(type);
    }

    Tensor image(DType type = DType::Float32) { return noise({2, 6 * scale_, 9 * scale_, 7 * scale_}, type); }

    /// `work` runs on x twice, and the second is timed. Without a reference, the CPU runs the same work.
    void check(DeviceKernel kernel, const std::string& name, const Tensor& x, double leastDecibels, const Work& work,
               const Work& reference = {}) {
        if (tuned_ && hasFailed(kernel, x.type())) return;
        KernelCheck& result =
            results_.emplace_back(tuned_.value_or(kernel), tuned_ ? kTunedKernels.at(*tuned_) + ": " + name : name);
        if (kernel == DeviceKernel::MatrixProduct || kernel == DeviceKernel::Convolution) result.type = x.type();
        try {
            const Tensor expected = (reference ? reference : work)(x);
            const Tensor moved = x.on(&device_);
            work(moved);
            device_.synchronize();
            const Stopwatch watch;
            const Tensor got = work(moved);
            device_.synchronize();
            result.milliseconds = watch.milliseconds();
            Difference difference;
            difference.add(expected.to(got.type()), got);
            if (!(difference.sqnr() >= leastDecibels))
                result.problem = formatted("it is only {:.1f} dB from the reference", difference.sqnr());
        } catch (const std::exception& failure) {
            result.problem = failure.what();
            result.hasThrown = true;
        }
    }

    void checkMovement() {
        for (const DType type : {DType::UInt8, DType::Float16, DType::Float32, DType::Int64}) {
            check(DeviceKernel::Movement, formatted("transpose, concat and take, {}", type),
                  image(DType::UInt8).to(type), kExact, [](const Tensor& x) {
                      const Tensor joined = concat({x.inLayout(Layout::ChannelsLast), narrow(x, 1, 1, 3)}, 1);
                      return transpose(take(joined, 2, {4, -1, 0, 0, 8}, Tensor::scalar(7.0F).to(x.type())),
                                       {3, 0, 2, 1});
                  });
        }
    }

    void checkProgram(const std::string& name, const Tensor& x, DType result, double leastDecibels,
                      const std::function<Expr(Expr)>& write) {
        const auto run = [&](const Tensor& input, DType arithmetic) {
            Program program;
            return evaluate(write(load(program, input)), arithmetic, result);
        };
        check(
            DeviceKernel::Elementwise, name, x, leastDecibels,
            [&](const Tensor& input) { return run(input, DType::Float32); },
            [&](const Tensor& input) { return run(input, DType::Float64); });
    }

    void checkPrograms() {
        const Tensor other = noise({6 * scale_, 1, 7 * scale_});
        for (Fn fn = Fn::Abs; fn <= Fn::LessEqual; fn = static_cast<Fn>(static_cast<int>(fn) + 1)) {
            if (fn == Fn::BitNot) continue;
            checkProgram(formatted("element-wise function {}", static_cast<int>(fn)), image(), DType::Float32,
                         kFloat32Decibels, [&](Expr x) { return compute(fn, x, load(*x.program, other)); });
        }
        checkConversions();
    }

    void checkConversions() {
        for (const DType type : {DType::Float16, DType::BFloat16})
            checkProgram(formatted("rounding to {}", type), image(), type, kExact,
                         [](Expr x) { return x * where(x < 0, 0x1p-18, 0x1p12); });
        checkProgram("dequantize, clip and quantize", image(DType::UInt8), DType::Int8, kExact, [](Expr x) {
            return quantize(clip(compute(Fn::Dequantize, x, 0.25, 99), -9, 33), 0.5, 70, DType::Int8);
        });
        checkProgram("16-bit integers", image(DType::UInt8).to(DType::UInt16), DType::Int16, kExact,
                     [](Expr x) { return quantize(x * 400, 1, -40000, DType::Int16); });
    }

    /// Few, since each is compiled. They cover every way of reading an input, and a tensor that ends inside a vector.
    void checkGeneratedChains() {
        useOnly(DeviceKernel::GeneratedChain);
        const int64_t rows = 9 * scale_;
        const Tensor bias = noise({32}, DType::Float16);
        const Tensor factors = noise({rows, 1});
        const Tensor odd = noise({7});
        checkProgram("bias and GELU", noise({5, rows, 32}, DType::Float16), DType::Float32, kFloat32Decibels,
                     [&](Expr x) {
                         const Expr sum = x + load(*x.program, bias);
                         return sum * (compute(Fn::Erf, sum) + 1) * load(*x.program, factors);
                     });
        checkProgram("rows of odd length", noise({rows, 7}), DType::Float32, kFloat32Decibels,
                     [&](Expr x) { return compute(Fn::Sigmoid, x - load(*x.program, odd)); });
        checkConversions();
        if (const std::string& problem = device_.chains().problem(); !problem.empty())
            results_.push_back(
                {DeviceKernel::GeneratedChain, "compiling a kernel", problem, 0, DType::Undefined, true});
    }

    void checkRows() {
        const int64_t length = 77 * scale_;
        const Tensor x = noise({37 * scale_, length});
        for (const bool logarithm : {false, true})
            check(
                DeviceKernel::Softmax, logarithm ? "log softmax" : "softmax", x, kFloat32Decibels,
                [&](const Tensor& rows) { return softmaxRows(rows, length, logarithm); },
                [&](const Tensor& rows) { return reference::softmaxRows(rows, length, logarithm); });
        const RowNorm norm{length, 1e-5, noise({length}), noise({length})};
        check(
            DeviceKernel::Normalization, "normalization", x, kFloat32Decibels,
            [&](const Tensor& rows) { return normalizeRows(rows, norm); },
            [&](const Tensor& rows) { return reference::normalizeRows(rows, norm); });
        for (const auto& [reduction, name] :
             {std::pair(Reduction::Mean, "mean"), {Reduction::Max, "max"}, {Reduction::Min, "min"}}) {
            for (const bool ofRows : {false, true}) {
                const Work work = [&](const Tensor& values) { return reduce(values, {!ofRows, ofRows}, reduction); };
                check(DeviceKernel::Reduction, formatted("{}{}", name, ofRows ? " of rows" : " of columns"), x,
                      kFloat32Decibels, work, [&](const Tensor& values) { return work(values.to(DType::Float64)); });
            }
        }
    }

    /// Three taps, two apart, over image().
    Window window(int64_t padBegin, int64_t padEnd) const {
        const auto positions = [&](int64_t size) { return (size + padBegin + padEnd - 3) / 2 + 1; };
        return {{9 * scale_, 7 * scale_},
                {positions(9 * scale_), positions(7 * scale_)},
                {3, 3},
                {2, 2},
                {1, 1},
                {padBegin, padBegin},
                {padEnd, padEnd}};
    }

    void checkWindows() {
        for (const auto& [kind, name] : {std::pair(PoolKind::Max, "max"),
                                         {PoolKind::Average, "average"},
                                         {PoolKind::AveragePadded, "padded average"}}) {
            const Pooling pooling{kind, window(1, 2)};
            check(
                DeviceKernel::Pooling, formatted("{} pool", name),
                image().inLayout(kind == PoolKind::Average ? Layout::Plain : Layout::ChannelsLast), kFloat32Decibels,
                [&](const Tensor& x) { return device::pool(pooling, x); },
                [&](const Tensor& x) { return reference::pool(pooling, x); });
        }
        check(DeviceKernel::Resampling, "cubic resampling", image(), kFloat32Decibels,
              [](const Tensor& x) { return resample(x, 2, {-0.3, 0.5, 2.25, 7.9}, {.cubic = true}); });
    }

    void checkStatistics() {
        // Past the window on both sides, with zeros, subnormals and non-finite values.
        Program program;
        const Expr spread = load(program, noise({3, 5, 3000 * scale_}));
        const Tensor x = evaluate(where(spread < -2, 0, compute(Fn::Sinh, spread * 6) * 0.01), DType::Float32);
        std::ranges::copy(std::array{0.5F, NAN, -HUGE_VALF, 1e-40F, -3e7F}, x.data<float>());
        const auto counts = [](const Statistics& found) {
            std::vector<double> all{static_cast<double>(found.count),
                                    static_cast<double>(found.zeros),
                                    static_cast<double>(found.nans),
                                    static_cast<double>(found.infs),
                                    found.min,
                                    found.max};
            for (const Bin& bin : found.bins)
                all.insert(all.end(), {static_cast<double>(bin.key), static_cast<double>(bin.count)});
            return Tensor::of(all);
        };
        const auto moments = [](const Statistics& found) {
            return Tensor::of<double>({found.mean, found.deviation()});
        };
        const auto both = [](const ChannelRanges& found) {
            return concat({Tensor::of(found.min), Tensor::of(found.max)}, 0);
        };
        const Statistics expected = reference::summarize(x.values<double>());
        check(
            DeviceKernel::Statistics, "histogram", x, kExact,
            [&](const Tensor& values) { return counts(device::summarize(values)()); },
            [&](const Tensor&) { return counts(expected); });
        check(
            DeviceKernel::Statistics, "mean and deviation", x, kFloat32Decibels,
            [&](const Tensor& values) { return moments(device::summarize(values)()); },
            [&](const Tensor&) { return moments(expected); });
        for (const Layout layout : {Layout::Plain, Layout::ChannelsLast})
            check(
                DeviceKernel::Statistics, layout == Layout::Plain ? "channel ranges" : "channel ranges, channels last",
                x.inLayout(layout), kExact,
                [&](const Tensor& values) { return both(device::channelRanges(values, 1)()); },
                [&](const Tensor& values) { return both(cpu::channelRanges(values, 1)); });
    }

    template <class Geometry>
    void checkProduct(DeviceKernel kernel, const std::string& name, const Geometry& shape, const Tensor& x,
                      const Shape& w, int64_t channels, NamedProduct (*make)(const Geometry&, const Operands&),
                      Tensor (*reference)(const Geometry&, const Operands&)) {
        const DType type = x.type();
        Operands operands{.w = noise(w, isByte(type) ? DType::Int8 : type),
                          .packer = [](const std::string&, const std::function<Tensor()>& pack) { return pack(); }};
        operands.bias = noise({channels}, isByte(type) ? DType::Float32 : type);
        if (isByte(type)) {
            operands.xZero = 17;
            operands.scales = broadcastTo(Tensor::scalar(0x1p-12F), {channels});
        } else if (type == DType::Float32) {
            operands.residual = noise(shape.resultShape());
            operands.low = 0;
        }
        const auto with = [&](const Tensor& input) {
            Operands given = operands;
            given.x = input;
            return given;
        };
        NamedProduct product;
        const double least = productDecibels(type, device_.driver().allowsTf32(), mayRoundTwice(shape));
        check(
            kernel, formatted("{}, {}", name, type), x, least,
            [&](const Tensor& input) {
                Operands given = with(input);
                if (!product.run) product = make(shape, given);
                return product.run(given);
            },
            [&](const Tensor& input) { return reference(shape, with(input)); });
        if (product.run) results_.back().name += formatted(" ({})", product.name);
    }

    void checkMatrixProducts(DType type) {
        const int64_t depth = 45 * scale_;
        const int64_t columns = 21 * scale_;
        const Tensor x = noise({3, 11 * scale_, depth}, type);
        for (const auto& [name, w] : {std::pair<std::string, Shape>("matrix product", {depth, columns}),
                                      {"transposed product", {columns, depth}},
                                      {"batched product", {3, depth, columns}}})
            checkProduct(DeviceKernel::MatrixProduct, name, MatMulShape(x.shape(), w, w[0] == columns), x, w, columns,
                         device::makeMatMul, reference::multiply);
    }

    void checkConvolutions(DType type) {
        const int64_t in = 6 * scale_;
        const auto convolve = [&](const std::string& name, const ConvShape& shape) {
            const Shape w = shape.transposed ? Shape{in, shape.outChannels / shape.groups, 3, 3}
                                             : Shape{shape.outChannels, in / shape.groups, 3, 3};
            checkProduct(DeviceKernel::Convolution, name, shape, image(type), w, shape.outChannels,
                         device::makeConvolution, reference::convolve);
        };
        convolve("convolution", {2, in, 10 * scale_, 1, window(1, 1)});
        convolve("unevenly padded convolution", {2, in, 10 * scale_, 1, window(0, 1)});
        convolve("depthwise convolution", {2, in, in, in, window(1, 1)});
        Window spreading = window(1, 0);
        spreading.output = {18 * scale_, 14 * scale_};
        if (!isByte(type)) convolve("transposed convolution", {2, in, 4, 2, spreading, true});
    }

    Device& device_;
    int64_t scale_;
    Device::KernelSet wereOff_;
    int64_t leastChain_;
    std::optional<DeviceKernel> tuned_;
    std::mt19937_64 generator_{1};
    std::vector<KernelCheck> results_;
};

}  // namespace

// With p bits, a rounding adds at most 2^-2p / 3 of the signal's power. The reference's own makes three.
double twoRoundingsDecibels(DType type) { return 20 * std::log10(2.0) * (type == DType::Float16 ? 11 : 8); }

std::vector<KernelCheck> checkKernels(Device& device, int64_t scale) { return Checker(device, scale).run(); }

}  // namespace ql
