// What an accelerator must provide. The CUDA module implements this, and so does a device that exists only in tests.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/device/block_tasks.h"
#include "kernels/device/channel_tasks.h"
#include "kernels/device/gptq_task.h"
#include "kernels/device/histogram_task.h"
#include "kernels/device/integer_task.h"
#include "kernels/device/product_tasks.h"
#include "kernels/device/rotation_task.h"
#include "kernels/device/team_tasks.h"

namespace ql::device {

using Task = std::variant<ProgramTask, CopyTask, TakeTask, ResampleTask, PoolTask, ReduceColumnsTask, ReduceRowsTask,
                          SoftmaxTask, NormalizeTask, HistogramTask, ChannelRangeTask, FinishTask, PatchTask,
                          DirectConvolutionTask, DirectProductTask, DepthwiseTask, RowTotalsTask, WidenTask,
                          RoundBlocksTask, IntegerTask, RotationTask, DifferenceTask, DynamicGridTask, GptqTask>;

/// What a library does to its float32 sums before it writes them. The bias and the residual are of the operands' type.
struct LibraryEpilogue {
    bool rounds = false;  // once, to the operands' 16-bit type
    bool addsBias = false, addsResidual = false;
    bool rectifies = false;  // as Relu does, passing NaN on
};

/// Accumulates in float32, or for int8 in int32, and writes those sums unless it rounds them. With int8 the weights are
/// transposed, the depth and the columns are multiples of 16, and there is no epilogue.
struct LibraryProduct {
    DType type;
    Matrices sizes;
    LibraryEpilogue epilogue{};
};

/// Not transposed, and padded equally on both sides. x, w and the result are all of `type`, and all plain or all
/// channels-last. It accumulates in float32. Before it rounds, it either `adds` to what the result holds, or has an
/// epilogue that starts with a bias, or does neither.
struct LibraryConvolution {
    DType type;
    bool channelsLast, adds;
    int32_t batch, inChannels, outChannels, groups;
    Slide slide;
    LibraryEpilogue epilogue{};
};

struct LibraryOperands {
    const void* x;
    const void* w;
    const void* bias;  // null unless the epilogue adds it, like the residual
    const void* residual;
    void* result;
    void* workspace;
};

/// A library's kernel, chosen once for a shape. `run` is empty if the library has none.
struct LibraryKernel {
    size_t workspaceBytes = 0;
    std::function<void(const LibraryOperands&)> run;
};

/// Launches a generated kernel on so many threads.
using ChainKernel = std::function<void(const ProgramTask& task, int64_t threads)>;

/// A call found no room on the device for what it loads or allocates itself.
struct OutOfMemory : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Work runs in the order in which it is given, so memory may be used again as soon as its last use has been given.
/// A failure throws std::runtime_error. One thread at a time may give work; any may release memory.
class Driver {
public:
    virtual ~Driver() = default;

    virtual std::string description() const = 0;
    virtual bool allowsTf32() const { return false; }
    /// The compute capability, such as 90, for which its kernels are to be compiled.
    virtual int architecture() const = 0;
    /// Of its driver and libraries.
    virtual std::string versions() const = 0;

    /// The bytes that were free when it was opened.
    virtual size_t capacity() const = 0;

    /// Aligned to 256 bytes; null if there is no room.
    virtual void* allocate(size_t bytes) = 0;
    virtual void release(void* memory) noexcept = 0;

    virtual void zero(void* memory, size_t bytes) = 0;

    /// `from` may change as soon as this returns.
    virtual void upload(const void* from, void* to, size_t bytes) = 0;

    /// For any thread. It starts after the work so far, runs beside later work, and returns once the bytes have
    /// arrived.
    virtual void uploadAside(const void* from, void* to, size_t bytes) = 0;

    /// Waits for all work so far.
    virtual void download(const void* from, void* to, size_t bytes) = 0;

    /// Copies beside later work. The function that it returns waits for the bytes, and writes them; `from` must stay
    /// allocated until that function has been called or destroyed.
    virtual std::function<void(void* to)> startDownload(const void* from, size_t bytes) = 0;

    virtual void launch(const Task& task) = 0;
    virtual ChainKernel load(const std::string& binary) = 0;
    virtual LibraryKernel prepare(const LibraryProduct& product) = 0;
    virtual LibraryKernel prepare(const LibraryConvolution& convolution) = 0;
    virtual void synchronize() = 0;

    /// Makes the device the calling thread's, and returns the stream of its work, for another module's libraries.
    virtual void* selectStream() { return nullptr; }
};

/// A part of a row-major float32 matrix on a device.
struct MatrixView {
    float* data;
    int32_t rows, columns, stride;
};

/// Dense algebra in full float32, in order with the rest of a driver's work.
class Solver {
public:
    virtual ~Solver() = default;

    /// Sets the libraries up, unless that is done. It comes before each other call.
    virtual void prepare() = 0;
    /// Computes a × b or aᵀ × b, and either adds it to the result or overwrites that.
    virtual void multiply(MatrixView a, bool transposesA, MatrixView b, MatrixView result, bool adds) = 0;
    virtual int64_t floatsToFactor(MatrixView matrix) = 0;
    /// Overwrites the lower half with its Cholesky factor. `fault`, on the device, becomes 0 if there is one.
    virtual void factor(MatrixView matrix, std::span<float> workspace, int32_t* fault) = 0;
    /// Overwrites b with the solution of L Lᵀ x = b.
    virtual void solve(MatrixView lower, MatrixView b) = 0;
};

/// What the CUDA module exports, as `quantlensCuda`. Its functions throw, with what is missing.
struct Module {
    static constexpr size_t kInterface = 500000 + sizeof(Task);  // a module from another build is refused

    size_t interface;
    /// Makes cuDNN load its parts, which needs no GPU, and names each beforehand. It may abort if one is missing.
    void (*loadLibraries)(const std::function<void(std::string_view)>& note);
    std::vector<std::string> (*list)();
    std::unique_ptr<Driver> (*open)(int index, bool allowsTf32);
};

/// What the module that links cuBLAS and cuSOLVER exports, as `quantlensSolver`.
struct SolverModule {
    size_t interface;  // Module::kInterface
    std::string (*versions)();
    /// The driver must outlive the solver.
    std::unique_ptr<Solver> (*open)(Driver& driver);
};

/// What the module that links NVRTC exports, as `quantlensNvrtc`. It needs no GPU.
struct CompilerModule {
    struct Output {
        std::string binary;
        std::string assembly;  // PTX
        std::string report;    // of the registers and the local memory that the kernel uses
    };

    size_t interface;  // Module::kInterface
    int version;
    /// Throws with the compiler's messages.
    Output (*compile)(const std::string& source, int architecture);
};

}  // namespace ql::device
