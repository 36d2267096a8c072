#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "kernels/device/driver.h"

namespace ql::cuda {

[[noreturn]] inline void throwFailure(const std::string& message, bool lacksMemory) {
    if (lacksMemory) throw device::OutOfMemory(message);
    throw std::runtime_error(message);
}

inline void check(cudaError_t status, const char* doing) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // so that the next call does not report it again
    throwFailure(std::string("CUDA failed ") + doing + ": " + cudaGetErrorString(status),
                 status == cudaErrorMemoryAllocation);
}

/// Owns a handle of one of NVIDIA's libraries. `create` receives where to put it. A failure to destroy it can only
/// repeat one that was already reported.
template <class Handle, class Status, class Create>
std::shared_ptr<Handle> owned(Status (*destroy)(Handle*), const Create& create) {
    Handle* handle = nullptr;
    create(&handle);
    return {handle, destroy};
}

}  // namespace ql::cuda
