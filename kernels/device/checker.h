// What the checks of a device's kernels share.
#pragma once

#include <optional>
#include <random>

#include "kernels/device/checks.h"
#include "kernels/device/kernels.h"

namespace ql::device {

constexpr double kExact = HUGE_VAL;
constexpr double kFloat32Decibels = 100;

/// While it lives, the device's tuned kernels are off until they are added.
class Checker {
public:
    using Work = std::function<Tensor(const Tensor&)>;

    Checker(Device& checked, int64_t sizeScale);
    ~Checker();

    /// Turns on one more family of tuned kernels, to which the checks that follow are put down. The families that have
    /// failed are turned off again, so that a failure has one cause.
    void addTuned(DeviceKernel family);

    /// `work` runs on x twice, and the second is timed. Without a reference, the CPU runs the same work. `kernel` is
    /// the plain one; if that has failed, a tuned one is not checked, and the result is null.
    KernelCheck* check(DeviceKernel kernel, const std::string& name, const Tensor& x, double leastDecibels,
                       const Work& work, const Work& reference = {});

    Tensor noise(const Shape& shape, DType type = DType::Float32);
    Tensor image(DType type = DType::Float32, int64_t channels = 6);
    /// Three taps, two apart, over image().
    Window window(int64_t padBegin, int64_t padEnd) const;

    Device& device;
    const int64_t scale;
    std::vector<KernelCheck> results;

private:
    Device::KernelSet wereOff_;
    int64_t leastChain_;
    std::optional<DeviceKernel> tuned_;
    std::mt19937_64 generator_{1};
};

void checkStatistics(Checker& c);
void checkPlainProducts(Checker& c);
void checkWideEpilogues(Checker& c);  // of the family Vectors
void checkTunedProducts(Checker& c);
void checkSolver(Checker& c);

}  // namespace ql::device
