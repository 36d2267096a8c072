// The CUDA module's entry, memory and streams.
#include <array>
#include <bit>
#include <fstream>
#include <map>
#include <mutex>

#include "kernels/cuda/libraries.h"
#include "kernels/device/staging.h"

namespace ql::cuda {
namespace {

std::string describeGpu(int index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "to describe the GPU");
    return std::string(properties.name) + ", " + std::to_string(properties.totalGlobalMem >> 20) + " MiB, sm_" +
           std::to_string(properties.major * 10 + properties.minor);
}

std::vector<std::string> listGpus() {
    int version = 0;
    check(cudaDriverGetVersion(&version), "to find the driver");
    if (version == 0) throw std::runtime_error("no NVIDIA driver is installed");
    if (version / 1000 < CUDART_VERSION / 1000)
        throw std::runtime_error("the NVIDIA driver supports CUDA " + std::to_string(version / 1000) + ", but " +
                                 std::to_string(CUDART_VERSION / 1000) + " is needed");
    int count = 0;
    check(cudaGetDeviceCount(&count), "to find a GPU");
    std::vector<std::string> gpus;
    while (std::ssize(gpus) < count) gpus.push_back(describeGpu(static_cast<int>(gpus.size())));
    return gpus;
}

std::shared_ptr<CUstream_st> makeStream() {
    return owned(cudaStreamDestroy, [](auto* made) {
        check(cudaStreamCreateWithFlags(made, cudaStreamNonBlocking), "to create a stream");
    });
}

std::shared_ptr<CUevent_st> makeEvent() {
    return owned(cudaEventDestroy, [](auto* made) {
        check(cudaEventCreateWithFlags(made, cudaEventDisableTiming), "to create an event");
    });
}

size_t freeBytes() {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "to measure the GPU's memory");
    return free;
}

/// Page-locked memory, which alone the GPU can read or fill while it computes. Locking is slow, so it is reused.
class PinnedPool {
public:
    struct Buffer {
        std::shared_ptr<void> memory;
        std::shared_ptr<CUevent_st> event;
    };

    /// Its release waits for the event.
    std::shared_ptr<Buffer> take(size_t bytes) {
        const size_t size = std::bit_ceil(std::max<size_t>(bytes, 4096));
        auto pooled = idle_->extract(size);
        const auto giveBack = [idle = idle_, size](Buffer* buffer) {
            const std::unique_ptr<Buffer> released(buffer);
            if (cudaEventSynchronize(buffer->event.get()) == cudaSuccess) idle->emplace(size, *buffer);
        };
        return {new Buffer(pooled ? pooled.mapped() : make(size)), giveBack};
    }

private:
    static Buffer make(size_t size) {
        return {owned(cudaFreeHost,
                      [&](void** made) { check(cudaMallocHost(made, size), "to allocate page-locked memory"); }),
                makeEvent()};
    }

    std::shared_ptr<std::multimap<size_t, Buffer>> idle_ = std::make_shared<std::multimap<size_t, Buffer>>();
};

/// For one thread at a time.
class Uploader {
public:
    void upload(const void* from, void* to, size_t bytes, cudaStream_t stream) {
        const auto acquire = [&](size_t i) {
            if (!staged_[i]) staged_[i] = pinned_.take(device::StagingRing::kBufferBytes);
            check(cudaEventSynchronize(staged_[i]->event.get()), "to copy to the GPU");
            return staged_[i]->memory.get();
        };
        const auto send = [&](size_t i, const void* source, void* place, size_t piece) {
            check(cudaMemcpyAsync(place, source, piece, cudaMemcpyHostToDevice, stream), "to copy to the GPU");
            check(cudaEventRecord(staged_[i]->event.get(), stream), "to record an event");
        };
        ring_.upload(from, to, bytes, acquire, send);
    }

private:
    PinnedPool pinned_;
    device::StagingRing ring_;
    std::array<std::shared_ptr<PinnedPool::Buffer>, device::StagingRing::kBuffers> staged_;
};

class CudaDriver final : public device::Driver {
public:
    CudaDriver(int index, bool allowsTf32)
        : index_(index), allowsTf32_(allowsTf32), blas_(work_.get(), allowsTf32), dnn_(work_.get(), allowsTf32) {}

    std::string description() const override { return describeGpu(index_); }

    bool allowsTf32() const override { return allowsTf32_; }

    int architecture() const override {
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, index_), "to describe the GPU");
        return properties.major * 10 + properties.minor;
    }

    std::string versions() const override {
        int cuda = 0;
        check(cudaDriverGetVersion(&cuda), "to find the driver");
        std::string release;  // CUDA's number stays the same over many releases of the driver
        std::getline(std::ifstream("/proc/driver/nvidia/version"), release);
        return release + ", CUDA " + std::to_string(cuda) + ", cuBLASLt " + std::to_string(Blas::version()) +
               ", cuDNN " + std::to_string(Dnn::version());
    }

    size_t capacity() const override { return capacity_; }

    void* allocate(size_t bytes) override {
        select();
        void* memory = nullptr;
        const cudaError_t status = cudaMalloc(&memory, bytes);
        if (status != cudaErrorMemoryAllocation) check(status, "to allocate memory");
        cudaGetLastError();
        return status == cudaSuccess ? memory : nullptr;
    }

    /// This waits for the GPU. If it fails, so has other work, which reports it.
    void release(void* memory) noexcept override { std::ignore = cudaFree(memory); }

    void zero(void* memory, size_t bytes) override {
        check(cudaMemsetAsync(memory, 0, bytes, select()), "to clear memory");
    }

    void upload(const void* from, void* to, size_t bytes) override { uploader_.upload(from, to, bytes, select()); }

    void uploadAside(const void* from, void* to, size_t bytes) override {
        const std::scoped_lock lock(asideMutex_);
        check(cudaEventRecord(workSoFar_.get(), select()), "to record an event");
        check(cudaStreamWaitEvent(aside_.get(), workSoFar_.get(), 0), "to order a copy");
        asideUploader_.upload(from, to, bytes, aside_.get());
        check(cudaStreamSynchronize(aside_.get()), "to copy to the GPU");
    }

    void download(const void* from, void* to, size_t bytes) override {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, select()), "to copy from the GPU");
        synchronize();
    }

    std::function<void(void*)> startDownload(const void* from, size_t bytes) override {
        select();
        const auto buffer = pinned_.take(bytes);
        check(cudaEventRecord(buffer->event.get(), work_.get()), "to record an event");
        check(cudaStreamWaitEvent(copies_.get(), buffer->event.get(), 0), "to order a copy");
        check(cudaMemcpyAsync(buffer->memory.get(), from, bytes, cudaMemcpyDeviceToHost, copies_.get()),
              "to copy from the GPU");
        check(cudaEventRecord(buffer->event.get(), copies_.get()), "to record an event");
        return [buffer, bytes](void* to) {
            check(cudaEventSynchronize(buffer->event.get()), "to copy from the GPU");
            std::memcpy(to, buffer->memory.get(), bytes);
        };
    }

    void launch(const device::Task& task) override {
        cudaGetLastError();  // an older error would pass for this launch's, which would then be repeated
        cuda::launch(task, select());
    }

    device::ChainKernel load(const std::string& binary) override {
        select();
        const auto code = std::make_shared<const std::string>(binary);  // which CUDA may read at the first launch
        const auto library = owned(cudaLibraryUnload, [&](auto* made) {
            check(cudaLibraryLoadData(made, code->data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
                  "to load a kernel");
        });
        cudaKernel_t kernel = nullptr;
        check(cudaLibraryGetKernel(&kernel, library.get(), "chain"), "to find a kernel");
        return [this, code, library, kernel](const device::ProgramTask& task, int64_t threads) {
            void* argument = const_cast<device::ProgramTask*>(&task);
            const dim3 blocks(static_cast<uint32_t>((threads + kThreads - 1) / kThreads));
            check(cudaLaunchKernel(static_cast<const void*>(kernel), blocks, dim3(kThreads), &argument, 0, select()),
                  "to launch a generated kernel");
        };
    }

    device::LibraryKernel prepare(const device::LibraryProduct& product) override {
        select();
        return blas_.prepare(product);
    }

    device::LibraryKernel prepare(const device::LibraryConvolution& convolution) override {
        select();
        return dnn_.prepare(convolution);
    }

    void synchronize() override { check(cudaStreamSynchronize(select()), "to run its kernels"); }

    void* selectStream() override { return select(); }

private:
    /// The current GPU belongs to the calling thread.
    cudaStream_t select() const {
        check(cudaSetDevice(index_), "to select the GPU");
        return work_.get();
    }

    int index_;
    bool allowsTf32_;
    size_t capacity_ = freeBytes();
    std::shared_ptr<CUstream_st> work_ = makeStream(), copies_ = makeStream(), aside_ = makeStream();
    std::shared_ptr<CUevent_st> workSoFar_ = makeEvent();
    std::mutex asideMutex_;
    PinnedPool pinned_;
    Uploader uploader_, asideUploader_;
    Blas blas_;
    Dnn dnn_;
};

std::unique_ptr<device::Driver> openGpu(int index, bool allowsTf32) {
    constexpr int kOldestArchitecture = 75;
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "to describe the GPU");
    if (properties.major * 10 + properties.minor < kOldestArchitecture)
        throw std::runtime_error(describeGpu(index) + " is older than sm_75");
    check(cudaSetDevice(index), "to select the GPU");
    return std::make_unique<CudaDriver>(index, allowsTf32);
}

}  // namespace
}  // namespace ql::cuda

extern "C" [[gnu::visibility("default")]] const ql::device::Module* quantlensCuda() {
    static const ql::device::Module kModule{ql::device::Module::kInterface, ql::cuda::loadDnnParts, ql::cuda::listGpus,
                                            ql::cuda::openGpu};
    return &kModule;
}
