// Finding and opening GPUs.
#pragma once

#include "core/support/progress.h"
#include "kernels/device/device.h"

namespace ql {

struct Gpus {
    std::vector<std::string> descriptions;  // of cuda:0, cuda:1, …
    std::string problem;                    // exactly what is missing, if there is none
};

Gpus findGpus();

/// `cpu`, which gives null, `cuda` or `cuda:N`. A GPU that is not there is an error. Its kernels are not yet checked.
std::shared_ptr<Device> openDevice(std::string_view name, bool allowsTf32 = false);

/// Compares each kernel with its reference on small operands, and turns off, with a warning, those that disagree.
void turnOffFaultyKernels(Device& device, const Progress& progress);

}  // namespace ql
