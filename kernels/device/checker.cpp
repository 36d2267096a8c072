#include "kernels/device/checker.h"

#include "kernels/device/chain_kernels.h"
#include "kernels/difference.h"
#include "kernels/timing.h"

namespace ql::device {
namespace {

const std::map<DeviceKernel, std::string> kTunedKernels{{DeviceKernel::GeneratedChain, "generated"},
                                                        {DeviceKernel::Vectors, "vectors"},
                                                        {DeviceKernel::Attention, "attention"},
                                                        {DeviceKernel::RoundedProduct, "16-bit result"},
                                                        {DeviceKernel::ProductEpilogue, "epilogue"},
                                                        {DeviceKernel::ConvolutionGraph, "graph"},
                                                        {DeviceKernel::IntegerProduct, "zero points"},
                                                        {DeviceKernel::Depthwise, "own kernel"},
                                                        {DeviceKernel::Solver, "solver"}};

/// Whether a failed check turns this kernel off only for the type that failed. A library has other code for each type.
bool isByType(DeviceKernel kernel) {
    return kernel == DeviceKernel::MatrixProduct || kernel == DeviceKernel::Convolution ||
           kernel == DeviceKernel::RoundedProduct || kernel == DeviceKernel::ProductEpilogue ||
           kernel == DeviceKernel::ConvolutionGraph;
}

}  // namespace

Checker::Checker(Device& checked, int64_t sizeScale)
    : device(checked),
      scale(sizeScale),
      wereOff_(device.turnedOff()),
      leastChain_(std::exchange(device.chains().leastCount, 0)) {
    for (const auto& [kernel, name] : kTunedKernels) device.turnOff(kernel, DType::Undefined);
}

Checker::~Checker() {
    device.turnedOff() = wereOff_;
    device.chains().leastCount = leastChain_;
}

void Checker::addTuned(DeviceKernel family) {
    for (const KernelCheck& done : results)
        if (isTuned(done.kernel) && !done.problem.empty()) device.turnOff(done.kernel, done.type);
    if (!wereOff_.contains({family, DType::Undefined})) device.turnedOff().erase({family, DType::Undefined});
    tuned_ = family;
}

KernelCheck* Checker::check(DeviceKernel kernel, const std::string& name, const Tensor& x, double leastDecibels,
                            const Work& work, const Work& reference) {
    const auto isFailureOfPlain = [&](const KernelCheck& done) {
        return done.kernel == kernel && !done.problem.empty() &&
               (done.type == DType::Undefined || done.type == x.type());
    };
    if (tuned_ && std::ranges::any_of(results, isFailureOfPlain)) return nullptr;
    KernelCheck& result =
        results.emplace_back(tuned_.value_or(kernel), tuned_ ? kTunedKernels.at(*tuned_) + ": " + name : name);
    if (isByType(result.kernel)) result.type = x.type();
    try {
        const Tensor expected = (reference ? reference : work)(x);
        const Tensor moved = x.on(&device);
        work(moved);
        device.synchronize();
        const Stopwatch watch;
        const Tensor got = work(moved);
        device.synchronize();
        result.milliseconds = watch.milliseconds();
        Difference difference;
        difference.add(expected.to(got.type()), got);
        if (!(difference.sqnr() >= leastDecibels))
            result.problem = formatted("it is only {:.1f} dB from the reference", difference.sqnr());
    } catch (const std::exception& failure) {
        result.problem = failure.what();
        result.hasThrown = true;
    }
    return &result;
}

Tensor Checker::noise(const Shape& shape, DType type) {
    const Tensor values(DType::Float32, shape);
    for (float& value : values.span<float>())
        value = isByte(type) ? static_cast<float>(generator_() % 256) - (type == DType::Int8 ? 128.0F : 0.0F)
                             : std::normal_distribution<float>()(generator_);
    return values.to(type);
}

Tensor Checker::image(DType type, int64_t channels) { return noise({2, channels * scale, 9 * scale, 7 * scale}, type); }

Window Checker::window(int64_t padBegin, int64_t padEnd) const {
    const auto positions = [&](int64_t size) { return (size + padBegin + padEnd - 3) / 2 + 1; };
    return {{9 * scale, 7 * scale},
            {positions(9 * scale), positions(7 * scale)},
            {3, 3},
            {2, 2},
            {1, 1},
            {padBegin, padBegin},
            {padEnd, padEnd}};
}

}  // namespace ql::device
