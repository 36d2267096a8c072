// The module that compiles generated kernels with NVRTC. It is apart from the GPU module, which works without NVRTC.
#include <nvrtc.h>

#include <array>

#include "chain_headers.h"  // made by CMake: kChainHeaderNames and kChainHeaders
#include "kernels/device/driver.h"

namespace ql::cuda {
namespace {

// NVRTC has the mathematical functions and memcpy built in, but it has no standard headers.
constexpr const char* kIntegerTypes = R"(
#pragma once
using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
)";

void check(nvrtcResult status, const std::string& messages = "") {
    if (status != NVRTC_SUCCESS)
        throw std::runtime_error(std::string("NVRTC failed: ") + nvrtcGetErrorString(status) + " " + messages);
}

std::string fetch(nvrtcProgram program, nvrtcResult (*sizeOf)(nvrtcProgram, size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
    size_t size = 0;
    check(sizeOf(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
}

device::CompilerModule::Output compile(const std::string& source, int architecture) {
    std::vector<const char*> names{"cstdint", "cmath", "cstring"};
    std::vector<const char*> headers{kIntegerTypes, "", ""};
    names.insert(names.end(), std::begin(kChainHeaderNames), std::end(kChainHeaderNames));
    headers.insert(headers.end(), std::begin(kChainHeaders), std::end(kChainHeaders));
    nvrtcProgram program = nullptr;
    check(nvrtcCreateProgram(&program, source.c_str(), "chain.cu", static_cast<int>(names.size()), headers.data(),
                             names.data()));
    const std::shared_ptr<void> owner(program, [](nvrtcProgram made) { nvrtcDestroyProgram(&made); });
    const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
    // Without contraction, a chain rounds as its operators do one by one.
    const std::array options{target.c_str(), "--std=c++20", "--fmad=false", "--ptxas-options=--verbose"};
    const nvrtcResult status = nvrtcCompileProgram(program, options.size(), options.data());
    const std::string report = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    check(status, report);
    return {fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN), fetch(program, nvrtcGetPTXSize, nvrtcGetPTX), report};
}

int version() {
    int major = 0;
    int minor = 0;
    check(nvrtcVersion(&major, &minor));
    return major * 100 + minor;
}

}  // namespace
}  // namespace ql::cuda

extern "C" [[gnu::visibility("default")]] const ql::device::CompilerModule* quantlensNvrtc() {
    static const ql::device::CompilerModule kModule{ql::device::Module::kInterface, ql::cuda::version(),
                                                    ql::cuda::compile};
    return &kModule;
}
