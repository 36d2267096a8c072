// The parts of the CUDA driver that have a file of their own. All work goes to one stream.
#pragma once

#include "kernels/cuda/status.h"
#include "kernels/device/driver.h"

struct cublasLtContext;
struct cudnnContext;

namespace ql::cuda {

constexpr uint32_t kThreads = 256;  // of a block

void launch(const device::Task& task, cudaStream_t stream);

class Blas {
public:
    Blas(cudaStream_t stream, bool allowsTf32);
    static size_t version();
    device::LibraryKernel prepare(const device::LibraryProduct& product) const;

private:
    cudaStream_t stream_;
    bool allowsTf32_;
    std::shared_ptr<cublasLtContext> handle_;
};

/// See Module::loadLibraries.
void loadDnnParts(const std::function<void(std::string_view)>& note);

class Dnn {
public:
    Dnn(cudaStream_t stream, bool allowsTf32);
    static size_t version();
    device::LibraryKernel prepare(const device::LibraryConvolution& convolution) const;

private:
    bool allowsTf32_;
    std::shared_ptr<cudnnContext> handle_;
};

}  // namespace ql::cuda
