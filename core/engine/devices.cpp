#include "core/engine/devices.h"

#include <future>

#include "core/engine/device_cache.h"
#include "core/support/key.h"
#include "core/support/process.h"
#include "kernels/device/chain_kernels.h"

namespace ql {
namespace {

constexpr const char* kCudaModule = "quantlens-cuda";
constexpr const char* kCompilerModule = "quantlens-nvrtc";
constexpr const char* kSolverModule = "quantlens-solver";

template <class Module>
const Module& loadModule(const char* name, const char* entry, std::string_view title, std::string_view needs) {
    const std::filesystem::path path = moduleFolder() / libraryFileName(name);
    if (!std::filesystem::exists(path))
        unsupported("{}, {}, is missing: it is built only where {} are found", title, path, needs);
    const Module& module = *concerning(formatted("{} needs {}", title, needs), [&] {
        return reinterpret_cast<const Module* (*)()>(loadSymbol(path, entry))();
    });
    if (module.interface != device::Module::kInterface) unsupported("{} is from another build of Quantlens", path);
    return module;
}

const device::Module& cudaModule() {
    return loadModule<device::Module>(kCudaModule, "quantlensCuda", "the GPU module", "CUDA 13 and cuDNN 9");
}

std::string loadGpuLibraries(std::string_view, const Note& note) {
    try {
        cudaModule().loadLibraries(note);
        return "";
    } catch (const std::exception& failure) {
        return failure.what();
    }
}

/// Throws unless all of cuDNN's libraries load. cuDNN loads them on first use and may abort the process if one is
/// missing, so they are tried in the helper process first.
void probeLibraries() {
    constexpr int kSeconds = 60;
    const Isolated outcome = isolate(kLoadGpuLibraries, "", kSeconds);
    if (outcome.survived && outcome.words.empty()) return;
    unsupported("cuDNN is incomplete: {}{}; install all of cuDNN 9, and add its folder to LD_LIBRARY_PATH",
                outcome.words.empty() ? "one of its libraries" : outcome.words,
                outcome.survived ? "" : " cannot be loaded");
}

/// Returns "NVRTC" and its version if the compiler module loads, and otherwise the error message.
std::string compilerState() {
    try {
        return formatted("NVRTC {}", compilerModule().version);
    } catch (const std::runtime_error& failure) {
        return failure.what();
    }
}

/// The same for the solver module, whose state starts with "cuSOLVER".
std::string solverState() {
    try {
        return solverModule().versions();
    } catch (const std::runtime_error& failure) {
        return failure.what();
    }
}

DeviceCache cacheOf(const Device& device) {
    static const Key kBuild = [] {
        Key key;
        for (const Path& file :
             {programFile(), moduleFolder() / libraryFileName(kCudaModule),
              moduleFolder() / libraryFileName(kCompilerModule), moduleFolder() / libraryFileName(kSolverModule)})
            if (std::filesystem::exists(file)) key = key.with(readFile(file));
        return key;
    }();
    const device::Driver& driver = device.driver();
    const Path root = userCacheFolder();
    return {root.empty() ? root : root / "gpu",
            formatted("{} {} {} {} {} {} {}", device.name(), driver.description(), driver.versions(),
                      driver.allowsTf32(), compilerState(), solverState(), kBuild.hex())};
}

std::shared_ptr<Device> openGpu(int index, bool allowsTf32) {
    auto gpu = std::make_shared<Device>(formatted("cuda:{}", index), cudaModule().open(index, allowsTf32));
    if (solverState().starts_with("cuSOLVER")) gpu->attach(solverModule().open(gpu->driver()));
    if (!compilerState().starts_with("NVRTC")) return gpu;
    gpu->chains().compiler = [cache = cacheOf(*gpu), target = gpu->driver().architecture()](const std::string& source) {
        return cache.binaryOf(source, [&] { return compilerModule().compile(source, target).binary; });
    };
    return gpu;
}

void turnOff(Device& device, const std::vector<KernelCheck>& checks, const Progress& progress) {
    for (const KernelCheck& check : checks) {
        if (check.problem.empty() || !device.has(check.kernel, check.type)) continue;
        device.turnOff(check.kernel, check.type);
        progress.warn(formatted(
            "{} failed its check of {}: {}. Kernels of that kind are turned off{}, and {} their work", device.name(),
            check.name, check.problem, check.type == DType::Undefined ? "" : formatted(" for {}", check.type),
            isTuned(check.kernel) ? "slower ones do" : "the CPU does"));
    }
}

}  // namespace

const IsolatedTask kLoadGpuLibraries{"load the GPU's libraries", loadGpuLibraries};

Gpus findGpus() {
    try {
        const device::Module& module = cudaModule();
        std::future<std::vector<std::string>> listing = std::async(std::launch::async, module.list);  // starts CUDA
        probeLibraries();
        const std::vector<std::string> descriptions = listing.get();
        return {descriptions, descriptions.empty() ? "the NVIDIA driver finds no GPU" : ""};
    } catch (const std::runtime_error& failure) {
        return {{}, failure.what()};
    }
}

std::shared_ptr<Device> openDevice(std::string_view name, bool allowsTf32) {
    if (name == "cpu") return nullptr;
    const int index = name == "cuda" ? 0 : name.starts_with("cuda:") ? numberIn<int>(name.substr(5)).value_or(-1) : -1;
    require(index >= 0, "'{}' is not a device; choose cpu, cuda, cuda:N or auto", name);
    const Gpus gpus = findGpus();
    if (index >= std::ssize(gpus.descriptions))
        unsupported(
            "there is no GPU for {}: {}", name,
            gpus.problem.empty() ? formatted("the last is cuda:{}", gpus.descriptions.size() - 1) : gpus.problem);
    return openGpu(index, allowsTf32);
}

std::shared_ptr<Device> openCheckedDevice(std::string_view name, bool allowsTf32, const Progress& progress) {
    const auto checked = [&](std::shared_ptr<Device> device) {
        if (!device) return device;
        if (!device->chains().compiler)
            progress.warn(formatted("{} interprets element-wise operators, which is slower: {}", device->name(),
                                    compilerState()));
        if (device->solver() == nullptr)
            progress.warn(formatted("{} leaves the fitting of weights to the CPU, which is slower: {}", device->name(),
                                    solverState()));
        checkOnce(*device, cacheOf(*device), progress);
        return device;
    };
    if (name != "auto") return checked(openDevice(name, allowsTf32));
    return firstSoundDevice(findGpus(), [&](int index) { return checked(openGpu(index, allowsTf32)); }, progress);
}

std::shared_ptr<Device> firstSoundDevice(const Gpus& gpus, const std::function<std::shared_ptr<Device>(int)>& open,
                                         const Progress& progress) {
    std::string problem = gpus.problem;
    for (int index = 0; index < std::ssize(gpus.descriptions); ++index) {
        try {
            std::shared_ptr<Device> device = open(index);
            if (std::ranges::all_of(device->turnedOff(), [](const auto& off) { return isTuned(off.first); })) {
                progress.warn(formatted("the device is {}: {}", device->name(), gpus.descriptions[index]));
                return device;
            }
            problem = formatted("{} failed its checks", device->name());
        } catch (const std::runtime_error& failure) {
            problem = failure.what();
        }
    }
    progress.warn("the device is the CPU: " + problem);
    return nullptr;
}

const device::CompilerModule& compilerModule() {
    return loadModule<device::CompilerModule>(kCompilerModule, "quantlensNvrtc", "the compiler module",
                                              "CUDA 13 and its NVRTC");
}

const device::SolverModule& solverModule() {
    return loadModule<device::SolverModule>(kSolverModule, "quantlensSolver", "the solver module",
                                            "CUDA 13 and its cuBLAS and cuSOLVER");
}

void checkOnce(Device& device, const DeviceCache& cache, const Progress& progress) {
    if (const auto failed = cache.failedChecks()) {
        turnOff(device, *failed, progress);
    } else {
        cache.storeChecks(turnOffFaultyKernels(device, progress));
    }
    device.comparisons() = {.steps = cache.agreedSteps(),
                            .remember = [cache](const std::vector<std::string>& keys) { cache.addAgreedSteps(keys); }};
}

std::vector<KernelCheck> turnOffFaultyKernels(Device& device, const Progress& progress) {
    std::vector<KernelCheck> checks = checkKernels(device, 1);
    turnOff(device, checks, progress);
    return checks;
}

Examination examineDevice(Device& device, const Progress& progress) {
    constexpr int64_t kTimedScale = 4;
    std::vector<KernelCheck> timed = checkKernels(device, kTimedScale);  // while every kernel is still on
    return {turnOffFaultyKernels(device, progress), std::move(timed)};
}

}  // namespace ql
