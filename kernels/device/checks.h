// Compares a device's kernels with the CPU's references, on seeded values.
#pragma once

#include "kernels/device/device.h"

namespace ql {

struct KernelCheck {
    DeviceKernel kernel;
    std::string name;
    std::string problem;  // empty if the kernel agrees
    double milliseconds;  // of one run, with its operands already on the device
};

/// `scale` multiplies the sizes: 1 is quick, and 4 gives times that mean something.
std::vector<KernelCheck> checkKernels(Device& device, int64_t scale);

}  // namespace ql
