#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace ql::cuda {

inline void check(cudaError_t status, const char* doing) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // so that the next call does not report it again
    throw std::runtime_error(std::string("CUDA failed ") + doing + ": " + cudaGetErrorString(status));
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
