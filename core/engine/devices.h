// Finding and opening GPUs.
#pragma once

#include "core/support/isolation.h"
#include "core/support/progress.h"
#include "kernels/device/checks.h"

namespace ql {

class DeviceCache;

namespace device {
struct CompilerModule;
struct SolverModule;
}  // namespace device

struct Gpus {
    std::vector<std::string> descriptions;  // indexed by N in the device name cuda:N
    std::string problem;                    // why no GPU was found; empty if there is one
};

/// A task for the helper process that loads the GPU module's libraries. It returns an error message, or an empty string
/// on success.
extern const IsolatedTask kLoadGpuLibraries;

Gpus findGpus();

/// Opens the device named `cuda` or `cuda:N`, or returns null for `cpu`. Throws if there is no such GPU. The device's
/// kernels have not been checked yet.
std::shared_ptr<Device> openDevice(std::string_view name, bool allowsTf32 = false);

/// Like openDevice(), but also checks the device's kernels and turns off the faulty ones. The name may also be `auto`:
/// see firstSoundDevice().
std::shared_ptr<Device> openCheckedDevice(std::string_view name, bool allowsTf32, const Progress& progress);

/// Returns the first of `gpus` that opens and whose plain (not tuned) kernels all pass their checks. Returns null,
/// meaning the CPU, if there is none. The choice is reported to the user as a warning. `open` must open and check the
/// GPU with the given index.
std::shared_ptr<Device> firstSoundDevice(const Gpus& gpus, const std::function<std::shared_ptr<Device>(int)>& open,
                                         const Progress& progress);

/// Loads the NVRTC module that compiles generated kernels. Throws an error that says what is missing if it cannot.
const device::CompilerModule& compilerModule();
/// The same for the module that fits weights with cuBLAS and cuSOLVER.
const device::SolverModule& solverModule();

/// Turns off the kernels that `cache` records as faulty. If the cache has no results yet, runs the checks and stores
/// them. Also connects the device to the cache's list of steps that have agreed with the CPU, so that its sessions do
/// not compare those steps again.
void checkOnce(Device& device, const DeviceCache& cache, const Progress& progress);

/// Compares each kernel with its reference implementation on small operands, and turns off those that disagree, with a
/// warning. Matrix products and convolutions are turned off only for the type that failed. Returns all the checks,
/// passed or failed.
std::vector<KernelCheck> turnOffFaultyKernels(Device& device, const Progress& progress);

struct Examination {
    std::vector<KernelCheck> atStart;  // the checks made by turnOffFaultyKernels()
    std::vector<KernelCheck> timed;    // the same on larger operands, for which a library may choose other kernels
};

/// Runs both sets of checks. Afterwards the device's faulty kernels are turned off, as they would be for a run.
Examination examineDevice(Device& device, const Progress& progress);

}  // namespace ql
