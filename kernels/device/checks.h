// Compares a device's kernels with the CPU's references, on seeded values.
#pragma once

#include "kernels/device/device.h"

namespace ql {

struct KernelCheck {
    DeviceKernel kernel;
    std::string name;
    std::string problem;  // empty if the kernel agrees
    double milliseconds;  // of one run, with its operands already on the device
    DType type;           // of a product's or convolution's input; Undefined where one kernel serves all types
    bool hasThrown;       // so the problem may pass, as a lack of memory does
};

/// The least SQNR of FP16 or BF16 values that were rounded twice, against the same values rounded once.
double twoRoundingsDecibels(DType type);

/// `scale` multiplies the sizes: 1 is quick, and 4 gives times that mean something. The plain kernels are checked
/// first, and the families of tuned ones are then added one by one.
std::vector<KernelCheck> checkKernels(Device& device, int64_t scale);

}  // namespace ql
