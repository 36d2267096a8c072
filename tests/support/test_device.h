#pragma once

#include "kernels/device/device.h"
#include "kernels/device/driver.h"

namespace ql::testing {

/// How the test device behaves, and what it has seen.
struct DeviceControls {
    int lanes = 1;             // of a team; each is a thread
    bool hasLibraries = true;  // else it declines every product and convolution, and has no solver
    bool allowsTf32 = false;   // which changes the choice of kernels, but not its arithmetic
    bool isFast = false;       // for real models: the CPU's tuned products, all cores, and memory that stays open
    bool spoilsSoftmax = false;
    bool spoilsFactors = false;
    /// Receives each of the library's convolutions in float32, without the bias, and may change it.
    std::function<Tensor(const Tensor& sums, const device::LibraryConvolution&)> changeSums;
    size_t capacity = SIZE_MAX;
    size_t roomToLaunch = 0, roomToPrepare = 0, roomToConvolve = 0;  // free bytes, without which such a call fails

    size_t allocated = 0, uploaded = 0, uploadedAside = 0, downloaded = 0;  // bytes
    int allocations = 0, launches = 0, waits = 0, factors = 0;
};

/// A device that runs the GPU's own tasks on the CPU, with the reference kernels standing in for its libraries. Its
/// memory starts as garbage, and cannot be touched outside its calls: code that forgets a transfer crashes.
std::shared_ptr<Device> makeTestDevice(
    const std::shared_ptr<DeviceControls>& controls = std::make_shared<DeviceControls>());

}  // namespace ql::testing
