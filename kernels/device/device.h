#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "kernels/tensor.h"

namespace ql {

namespace device {
class ChainKernels;
class Driver;
class Solver;
}  // namespace device

/// The families of kernels that can be checked, and turned off, one by one. If a plain one is off, the CPU does its
/// work. The tuned ones are faster ways to do the work of a plain one, which takes over if they are off.
enum class DeviceKernel : uint8_t {
    Elementwise,
    Movement,
    Resampling,
    Pooling,
    Reduction,
    Softmax,
    Normalization,
    Statistics,
    MatrixProduct,
    Convolution,
    IntegerArithmetic,
    Blocks,
    Rotation,
    // tuned
    GeneratedChain,
    Vectors,  // 16-byte accesses in the kernels that are not generated
    Attention,
    RoundedProduct,    // the library writes 16-bit results
    ProductEpilogue,   // it also adds the bias and the residual
    ConvolutionGraph,  // cuDNN adds the bias and the residual, and rectifies
    IntegerProduct,    // the library multiplies bytes that vary, or that have zero points
    Depthwise,
    Solver,  // XᵀX, its factor, and GPTQ's rounding; the CPU takes over from this one
};

inline bool isTuned(DeviceKernel kernel) { return kernel >= DeviceKernel::GeneratedChain; }

/// An accelerator, with a pool of its memory. Tensors on it keep it alive.
class Device : public std::enable_shared_from_this<Device> {
public:
    Device(std::string name, std::unique_ptr<device::Driver> driver);
    ~Device();

    const std::string& name() const { return name_; }  // cuda:0
    std::string description() const;
    device::Driver& driver() const { return *driver_; }
    /// Null if the device has no library to solve with.
    device::Solver* solver() const { return solver_.get(); }
    void attach(std::unique_ptr<device::Solver> solver);
    device::ChainKernels& chains() const { return *chains_; }

    /// Running out is an error from which the device recovers.
    std::shared_ptr<void> allocate(size_t bytes);
    void synchronize() const;

    /// Where a constant is best kept: on the device while a third of its memory stays free, and else on the CPU, from
    /// where its user uploads it each time. So a model may be larger than the device's memory.
    Tensor keep(const Tensor& constant);
    /// Of the constants that keep() has left on the CPU.
    size_t bytesLeftOut() const { return leftOut_; }

    /// Makes a call to the driver, which may need memory outside the pool, as a kernel does that is loaded on first
    /// use. If it fails, the pool is emptied and it is made once more; so it must be safe to repeat after a failure.
    void withRoom(const std::function<void()>& call);

    /// For operands of one type, or with Undefined for all.
    void turnOff(DeviceKernel kernel, DType type) { off_.emplace(kernel, type); }
    using KernelSet = std::set<std::pair<DeviceKernel, DType>>;
    KernelSet& turnedOff() { return off_; }

    /// Throws Unsupported if the kernel is off, which sends its node to the CPU.
    void need(DeviceKernel kernel, DType type = DType::Undefined) const;
    bool has(DeviceKernel kernel, DType type = DType::Undefined) const {
        return !off_.contains({kernel, DType::Undefined}) && !off_.contains({kernel, type});
    }

    /// What its sessions have found by repeating their first feeds on the CPU. For the thread that gives it work.
    struct Comparisons {
        std::set<std::string> steps;                                          // the keys of those that agreed
        std::string difference;                                               // a sentence about the first that did not
        std::function<void(const std::vector<std::string>& steps)> remember;  // optional; for later commands
    };
    Comparisons& comparisons() { return comparisons_; }

private:
    void emptyPool();
    [[noreturn]] void failForMemory(const std::string& reason) const;

    std::string name_;
    std::unique_ptr<device::Driver> driver_;
    std::unique_ptr<device::Solver> solver_;
    std::unique_ptr<device::ChainKernels> chains_;
    std::mutex mutex_;
    std::multimap<size_t, void*> pool_;
    size_t inUse_ = 0, leftOut_ = 0;  // bytes
    KernelSet off_;
    Comparisons comparisons_;
};

/// A result that the device may still be working on. Calling it waits.
template <class T>
using Pending = std::function<T()>;

/// The tensor on the CPU, copied beside the device's later work.
Pending<Tensor> startDownload(const Tensor& x);

/// The tensors on the CPU, and plain. Those of one device cross the bus in one copy, for which it is waited for once.
std::vector<Tensor> fetchTogether(std::vector<Tensor> tensors);

}  // namespace ql
