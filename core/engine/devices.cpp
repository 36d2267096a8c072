#include "core/engine/devices.h"

#include "core/support/process.h"
#include "kernels/device/driver.h"

namespace ql {
namespace {

const device::Module& cudaModule() {
    const std::filesystem::path path = moduleFolder() / "libquantlens-cuda.so";
    if (!std::filesystem::exists(path))
        unsupported("the GPU module, {}, is missing: it is built only where CUDA 13 and cuDNN 9 are found",
                    path.string());
    using Entry = const device::Module* (*)();
    const device::Module& module = *concerning("the GPU module needs CUDA 13 and cuDNN 9", [&] {
        return reinterpret_cast<Entry>(loadSymbol(path.string(), "quantlensCuda"))();
    });
    if (module.interface != device::Module::kInterface)
        unsupported("{} is from another build of Quantlens", path.string());
    return module;
}

std::string loadGpuLibraries(std::string_view, const Note& note) {
    try {
        cudaModule().loadLibraries(note);
        return "";
    } catch (const std::exception& failure) {
        return failure.what();
    }
}

/// cuDNN loads its parts on first use, and may abort if one is missing. So the helper program tries them first.
void probeLibraries() {
    constexpr int kSeconds = 60;
    const Isolated outcome = isolate(kLoadGpuLibraries, "", kSeconds);
    if (outcome.survived && outcome.words.empty()) return;
    unsupported("cuDNN is incomplete: {}{}; install all of cuDNN 9, and add its folder to LD_LIBRARY_PATH",
                outcome.words.empty() ? "one of its libraries" : outcome.words,
                outcome.survived ? "" : " cannot be loaded");
}

}  // namespace

const IsolatedTask kLoadGpuLibraries{"load the GPU's libraries", loadGpuLibraries};

Gpus findGpus() {
    try {
        const device::Module& module = cudaModule();
        probeLibraries();
        const std::vector<std::string> descriptions = module.list();
        return {descriptions, descriptions.empty() ? "the NVIDIA driver finds no GPU" : ""};
    } catch (const std::runtime_error& failure) {
        return {{}, failure.what()};
    }
}

std::shared_ptr<Device> openDevice(std::string_view name, bool allowsTf32) {
    if (name == "cpu") return nullptr;
    const int index = name == "cuda" ? 0 : name.starts_with("cuda:") ? numberIn<int>(name.substr(5)).value_or(-1) : -1;
    require(index >= 0, "'{}' is not a device; choose cpu, cuda or cuda:N", name);
    const Gpus gpus = findGpus();
    if (index >= std::ssize(gpus.descriptions))
        unsupported(
            "there is no GPU for {}: {}", name,
            gpus.problem.empty() ? formatted("the last is cuda:{}", gpus.descriptions.size() - 1) : gpus.problem);
    return std::make_shared<Device>(formatted("cuda:{}", index), cudaModule().open(index, allowsTf32));
}

std::vector<KernelCheck> turnOffFaultyKernels(Device& device, const Progress& progress) {
    std::vector<KernelCheck> checks = checkKernels(device, 1);
    for (const KernelCheck& check : checks) {
        if (check.problem.empty() || !device.has(check.kernel, check.type)) continue;
        device.turnOff(check.kernel, check.type);
        progress.warn(formatted(
            "{} failed its check of {}: {}. Kernels of that kind are turned off{}, and the CPU does their work",
            device.name(), check.name, check.problem,
            check.type == DType::Undefined ? "" : formatted(" for {}", check.type)));
    }
    return checks;
}

Examination examineDevice(Device& device, const Progress& progress) {
    constexpr int64_t kTimedScale = 4;
    std::vector<KernelCheck> timed = checkKernels(device, kTimedScale);  // while every kernel is still on
    return {turnOffFaultyKernels(device, progress), std::move(timed)};
}

}  // namespace ql
