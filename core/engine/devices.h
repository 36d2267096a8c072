// Finding and opening GPUs.
#pragma once

#include "core/support/isolation.h"
#include "core/support/progress.h"
#include "kernels/device/checks.h"

namespace ql {

class DeviceCache;

namespace device {
struct CompilerModule;
}

struct Gpus {
    std::vector<std::string> descriptions;  // of cuda:0, cuda:1, …
    std::string problem;                    // exactly what is missing, if there is none
};

/// Answers with what is wrong with the GPU module's libraries, or with nothing.
extern const IsolatedTask kLoadGpuLibraries;

Gpus findGpus();

/// `cpu`, which gives null, `cuda` or `cuda:N`. A GPU that is not there is an error. Its kernels are not yet checked.
std::shared_ptr<Device> openDevice(std::string_view name, bool allowsTf32 = false);

/// Opens a device for work, with its faulty kernels turned off. The name may also be `auto`: see firstSoundDevice().
std::shared_ptr<Device> openCheckedDevice(std::string_view name, bool allowsTf32, const Progress& progress);

/// The first of so many GPUs that opens, and whose plain kernels all pass their checks; else null, for the CPU. It
/// tells the user which it took. `open` gives a checked device.
std::shared_ptr<Device> firstSoundDevice(const Gpus& gpus, const std::function<std::shared_ptr<Device>(int)>& open,
                                         const Progress& progress);

/// The compiler of generated kernels. An error says what is missing.
const device::CompilerModule& compilerModule();

/// Turns off the kernels that the cache knows to be faulty. If it has no verdict, the checks are made and stored. The
/// device's sessions then also share, through the cache, which steps have agreed with the CPU.
void checkOnce(Device& device, const DeviceCache& cache, const Progress& progress);

/// Compares each kernel with its reference on small operands, and turns off, with a warning, those that disagree:
/// products and convolutions only for the type that failed. Returns all the checks.
std::vector<KernelCheck> turnOffFaultyKernels(Device& device, const Progress& progress);

struct Examination {
    std::vector<KernelCheck> atStart;  // those of turnOffFaultyKernels()
    std::vector<KernelCheck> timed;    // on larger operands, for which a library may choose other kernels
};

/// Leaves the device as a run would have it, with its faulty kernels turned off.
Examination examineDevice(Device& device, const Progress& progress);

}  // namespace ql
