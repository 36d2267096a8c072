#include "tests/support/test_device.h"

#include <sys/mman.h>

#include <barrier>
#include <mutex>
#include <thread>

#include "core/support/process.h"
#include "kernels/cpu/algebra.h"
#include "kernels/cpu/product.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"
#include "kernels/reference/product.h"

namespace ql::testing {
namespace {

using namespace device;

struct Team {
    uint32_t lane, size;
    uint32_t* window;
    double* values;
    std::barrier<>* barrier;

    void wait() const { barrier->arrive_and_wait(); }

    template <class T, class Function>
    T combine(T value, const Function& function) const {
        values[lane] = value;
        wait();
        auto total = static_cast<T>(values[0]);
        for (uint32_t other = 1; other < size; ++other) total = function(total, static_cast<T>(values[other]));
        wait();
        return total;
    }
};

template <class T>
void runByTeam(const T& task, uint32_t lanes) {
    std::vector<uint32_t> window(HistogramPart::kWindow, 0xDEAD);
    std::vector<double> values(lanes);
    std::barrier<> barrier(lanes);
    const auto runLane = [&](uint32_t lane) {
        Team team{lane, lanes, window.data(), values.data(), &barrier};
        for (uint32_t piece = 0; piece < task.count; ++piece) task(piece, team);
    };
    std::vector<std::jthread> others;
    for (uint32_t lane = 1; lane < lanes; ++lane) others.emplace_back(runLane, lane);
    runLane(0);
}

Tensor copyOf(const void* memory, DType type, const Shape& shape, Layout layout = Layout::Plain) {
    Tensor tensor(type, shape, layout);
    std::memcpy(tensor.data(), memory, tensor.byteSize());
    return tensor;
}

Shape sized(int64_t first, int64_t second, const int32_t* spatial) {
    return {first, second, spatial[0], spatial[1], spatial[2]};
}

Tensor afterEpilogue(Tensor sums, const LibraryEpilogue& epilogue, const LibraryOperands& data, DType type,
                     const Shape& biasShape, Layout layout) {
    if (epilogue.addsResidual) sums = compute(Fn::Add, sums, copyOf(data.residual, type, sums.shape(), layout));
    if (epilogue.addsBias) sums = compute(Fn::Add, sums, copyOf(data.bias, type, biasShape));
    if (epilogue.rectifies) sums = compute(Fn::Max, sums, Tensor::scalar(0.0F));
    return epilogue.rounds ? sums.to(type) : sums;
}

class TestDriver final : public Driver {
public:
    explicit TestDriver(std::shared_ptr<DeviceControls> controls) : controls_(std::move(controls)) {}
    ~TestDriver() override { munmap(arena_, kArena); }

    std::string description() const override { return "a test device"; }
    bool allowsTf32() const override { return controls_->allowsTf32; }
    int architecture() const override { return 0; }
    std::string versions() const override { return ""; }

    size_t capacity() const override { return std::min(controls_->capacity, kArena); }

    /// A guard follows each buffer, and is checked when the buffer is released.
    void* allocate(size_t bytes) override {
        const std::scoped_lock lock(mutex_);
        if (bytes > controls_->capacity - controls_->allocated || used_ + bytes + kGuard > kArena) return nullptr;
        char* memory = arena_ + used_;
        used_ += (bytes + 2 * kGuard - 1) / kGuard * kGuard;
        const Access access(*this);
        std::memset(memory, kGarbage, bytes + kGuard);
        controls_->allocated += sizes_[memory] = bytes;
        ++controls_->allocations;
        return memory;
    }

    void release(void* memory) noexcept override {
        const Access access(*this);
        const char* guard = static_cast<char*>(memory) + sizes_[memory];
        if (std::count(guard, guard + kGuard, kGarbage) != kGuard) std::abort();
        controls_->allocated -= sizes_[memory];
    }

    void zero(void* memory, size_t bytes) override {
        const Access access(*this, {memory});
        std::memset(memory, 0, bytes);
    }

    void upload(const void* from, void* to, size_t bytes) override {
        const Access access(*this, {to});
        std::memcpy(to, from, bytes);
        controls_->uploaded += bytes;
    }

    void uploadAside(const void* from, void* to, size_t bytes) override {
        const Access access(*this, {to});
        std::memcpy(to, from, bytes);
        controls_->uploadedAside += bytes;
    }

    void download(const void* from, void* to, size_t bytes) override {
        const Access access(*this, {from});
        ++controls_->waits;
        std::memcpy(to, from, bytes);
        controls_->downloaded += bytes;
    }

    /// As late as can be, so that a source that is reused too soon gives wrong values.
    std::function<void(void*)> startDownload(const void* from, size_t bytes) override {
        return [=, this](void* to) { download(from, to, bytes); };
    }

    void launch(const Task& task) override {
        needRoom(controls_->roomToLaunch);
        ++controls_->launches;
        std::visit(
            [&]<class T>(const T& chosen) {
                const Access access(*this, pointersOf(chosen));
                if constexpr (kIsByTeam<T>) {
                    runByTeam(chosen, controls_->lanes);
                } else if (controls_->isFast) {
                    parallelFor(chosen.count, 4096, [&](int64_t first, int64_t last) {
                        for (auto i = static_cast<uint32_t>(first); i < last; ++i) chosen(i);
                    });
                } else {
                    for (auto i = static_cast<uint32_t>(chosen.count); i-- > 0;) chosen(i);  // in no particular order
                }
                if constexpr (std::is_same_v<T, SoftmaxTask>)
                    if (controls_->spoilsSoftmax) store(chosen.result, chosen.type, 0, 2);
            },
            task);
    }

    /// The binary is the path of a library that the CPU's compiler made.
    ChainKernel load(const std::string& binary) override {
        const auto chain = reinterpret_cast<void (*)(const ProgramTask&, int64_t)>(loadSymbol(binary, "chain"));
        return [this, chain](const ProgramTask& task, int64_t threads) {
            const Access access(*this, pointersOf(task));
            ++controls_->launches;
            while (threads > 0) chain(task, --threads);
        };
    }

    LibraryKernel prepare(const LibraryProduct& product) override {
        needRoom(controls_->roomToPrepare);
        const Matrices sizes = product.sizes;
        const bool isInteger = product.type == DType::Int8;
        require(!isInteger || (sizes.transposed && sizes.depth % 16 == 0 && sizes.columns % 16 == 0),
                "the integer product breaks the library's rules");
        if (!controls_->hasLibraries) return {};
        return {
            64, [=, this](const LibraryOperands& data) {
                const auto [x, w, bias, residual, result, workspace] = data;
                const Access access(*this, {x, w, bias, residual, result, workspace});
                ++controls_->launches;
                Operands operands{
                    .x = copyOf(x, product.type, {sizes.batch, sizes.rows, sizes.depth}),
                    .w = copyOf(w, product.type,
                                {sizes.wStride == 0 ? 1 : sizes.batch, sizes.transposed ? sizes.columns : sizes.depth,
                                 sizes.transposed ? sizes.depth : sizes.columns}),
                    .result = isInteger ? DType::Int32 : DType::Float32};
                const MatMulShape shape(operands.x.shape(), operands.w.shape(), sizes.transposed);
                const Tensor sums = afterEpilogue(controls_->isFast ? cpu::makeMatMul(shape, operands).run(operands)
                                                                    : reference::multiply(shape, operands),
                                                  product.epilogue, data, product.type, {sizes.columns}, Layout::Plain);
                std::memcpy(result, sums.data(), sums.byteSize());
            }};
    }

    LibraryKernel prepare(const LibraryConvolution& given) override {
        needRoom(controls_->roomToPrepare);
        if (!controls_->hasLibraries) return {};
        const Slide& slide = given.slide;
        const auto three = [](const int32_t* values) { return Shape(values, values + 3); };
        const ConvShape shape{given.batch,
                              given.inChannels,
                              given.outChannels,
                              given.groups,
                              {three(slide.input), three(slide.output), three(slide.kernel), three(slide.strides),
                               three(slide.dilations), three(slide.padBegin), three(slide.padBegin)}};
        for (size_t axis = 0; axis < 3; ++axis)
            require(slide.output[axis] == (slide.input[axis] + 2 * slide.padBegin[axis] - shape.window.extent(axis)) /
                                                  slide.strides[axis] +
                                              1,
                    "the convolution breaks the library's rules");
        const Layout layout = given.channelsLast ? Layout::ChannelsLast : Layout::Plain;
        return {64, [=, this](const LibraryOperands& data) {
                    const auto [x, w, bias, residual, result, workspace] = data;
                    const Access access(*this, {x, w, bias, residual, result, workspace});
                    ++controls_->launches;
                    Operands operands{
                        .x = copyOf(x, given.type, sized(given.batch, given.inChannels, slide.input), layout)
                                 .to(DType::Float32),
                        .w = copyOf(w, given.type,
                                    sized(given.outChannels, given.inChannels / given.groups, slide.kernel), layout)
                                 .to(DType::Float32)};
                    Tensor sums = controls_->isFast ? cpu::makeConvolution(shape, operands).run(operands)
                                                    : reference::convolve(shape, operands);
                    if (controls_->changeSums) sums = controls_->changeSums(sums, given).to(DType::Float32);
                    if (given.adds)
                        sums = compute(Fn::Add, sums,
                                       copyOf(result, given.type, shape.resultShape(), layout).to(DType::Float32));
                    sums = afterEpilogue(sums, given.epilogue, data, given.type, {given.outChannels, 1, 1, 1}, layout)
                               .to(given.type);
                    std::memcpy(result, sums.inLayout(layout).data(), sums.byteSize());
                    needRoom(controls_->roomToConvolve);  // last, as when a later one of a library's launches fails
                }};
    }

    void synchronize() override { ++controls_->waits; }

    Tensor read(MatrixView view) const {
        const Access access(*this, {view.data});
        Tensor matrix(DType::Float32, {view.rows, view.columns});
        for (int64_t row = 0; row < view.rows; ++row)
            std::copy_n(view.data + row * view.stride, view.columns, matrix.data<float>() + row * view.columns);
        return matrix;
    }

    void write(const Tensor& matrix, MatrixView view) const {
        require(matrix.shape() == Shape{view.rows, view.columns}, "the result has the wrong shape");
        const Access access(*this, {view.data});
        for (int64_t row = 0; row < view.rows; ++row)
            std::copy_n(matrix.data<float>() + row * view.columns, view.columns, view.data + row * view.stride);
    }

private:
    static constexpr size_t kArena = size_t{1} << 34;
    static constexpr size_t kGuard = 256;
    static constexpr char kGarbage = 0x7F;
    using Pointers = std::vector<const void*>;

    void needRoom(size_t bytes) const {
        if (bytes > controls_->capacity - controls_->allocated) throw OutOfMemory("a kernel could not be loaded");
    }

    /// Opens the memory for one call, after checking that the call's pointers lead into it.
    class Access {
    public:
        explicit Access(const TestDriver& driver, const Pointers& pointers = {})
            : driver_(driver), lock_(driver.mutex_) {
            for (const void* pointer : pointers)
                if (pointer != nullptr && (pointer < driver.arena_ || pointer >= driver.arena_ + driver.used_))
                    throw std::runtime_error("a kernel was given the CPU's memory");
            if (!driver.controls_->isFast) mprotect(driver.arena_, driver.used_, PROT_READ | PROT_WRITE);
        }
        ~Access() {
            if (!driver_.controls_->isFast) mprotect(driver_.arena_, driver_.used_, PROT_NONE);
        }

    private:
        const TestDriver& driver_;
        std::scoped_lock<std::recursive_mutex> lock_;
    };

    template <class T>
    static Pointers pointersOf(const T& task) {
        Pointers pointers;
        if constexpr (requires { task.x; }) pointers.push_back(task.x);
        if constexpr (requires { task.result; }) pointers.push_back(task.result);
        if constexpr (requires { task.bias; }) pointers.push_back(task.bias);
        if constexpr (requires { task.scale; }) pointers.push_back(task.scale);
        if constexpr (requires { task.indices; }) pointers.push_back(task.indices);
        if constexpr (requires { task.filler; }) pointers.push_back(task.filler);
        if constexpr (requires { task.steps.mask; }) pointers.push_back(task.steps.mask);
        if constexpr (requires { task.fold; }) pointers.push_back(task.fold.x);
        if constexpr (requires { task.summer; })
            pointers = {task.summer.x, task.summer.w, task.summer.xZero.computed, task.summer.wZero, task.summer.sums};
        if constexpr (std::is_same_v<T, CopyTask>) pointers = {task.from, task.to};
        if constexpr (std::is_same_v<T, FinishTask>)
            pointers = {task.sums, task.zeros.wTotals, task.zeros.xTotals, task.zeros.wZeros,
                        task.zeros.xZero.computed};
        if constexpr (std::is_same_v<T, WidenTask>) pointers.push_back(task.zeros);
        if constexpr (std::is_same_v<T, GptqTask>)
            pointers.insert(pointers.end(), {task.lower, task.places, task.pull, task.zeros, task.errors});
        if constexpr (std::is_same_v<T, RotationTask>) pointers.insert(pointers.end(), {task.cosines, task.sines});
        if constexpr (std::is_same_v<T, IntegerTask>)
            pointers.insert(pointers.end(), {task.first.input.data, task.second.input.data, task.third.input.data});
        if constexpr (requires { task.parts; })
            for (const auto& part : std::span(task.parts, task.partCount))
                std::ranges::copy(pointersOf(part), std::back_inserter(pointers));
        if constexpr (requires { task.reference; }) pointers.push_back(task.reference);
        if constexpr (requires { task.weights; }) pointers.push_back(task.weights);
        if constexpr (requires { task.epilogue; })
            pointers.insert(pointers.end(),
                            {task.epilogue.scales, task.epilogue.bias, task.epilogue.residual, task.epilogue.result});
        if constexpr (std::is_same_v<T, ProgramTask>)
            for (const ProgramTask::Input& input : task.inputs) pointers.push_back(input.data);
        return pointers;
    }

    std::shared_ptr<DeviceControls> controls_;
    char* arena_ = static_cast<char*>(mmap(nullptr, kArena, controls_->isFast ? PROT_READ | PROT_WRITE : PROT_NONE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    mutable std::recursive_mutex mutex_;
    size_t used_ = 0;
    std::map<void*, size_t> sizes_;
};

/// The CPU's algebra stands in for the libraries.
class TestSolver final : public Solver {
public:
    TestSolver(TestDriver& driver, std::shared_ptr<DeviceControls> controls)
        : driver_(driver), controls_(std::move(controls)) {}

    void prepare() override {}

    void multiply(MatrixView a, bool transposesA, MatrixView b, MatrixView result, bool adds) override {
        const Tensor left = transposesA ? transpose(driver_.read(a), {1, 0}) : driver_.read(a);
        const Tensor product = multiplyMatrices(left, driver_.read(b));
        driver_.write(adds ? compute(Fn::Add, driver_.read(result), product) : product, result);
    }

    int64_t floatsToFactor(MatrixView matrix) override { return matrix.rows; }

    void factor(MatrixView view, std::span<float>, int32_t* fault) override {
        ++controls_->factors;
        const Gram gram{driver_.read(view)};
        const int32_t code = cpu::factor(gram.sums, gram.diagonal()) ? 0 : 1;
        if (!controls_->spoilsFactors) driver_.write(gram.sums, view);
        driver_.upload(&code, fault, sizeof code);
    }

    void solve(MatrixView lower, MatrixView b) override {
        const Tensor x = driver_.read(b);
        cpu::solve(driver_.read(lower), x);
        driver_.write(x, b);
    }

private:
    TestDriver& driver_;
    std::shared_ptr<DeviceControls> controls_;
};

}  // namespace

std::shared_ptr<Device> makeTestDevice(const std::shared_ptr<DeviceControls>& controls) {
    auto driver = std::make_unique<TestDriver>(controls);
    auto solver = std::make_unique<TestSolver>(*driver, controls);
    auto device = std::make_shared<Device>("test", std::move(driver));
    if (controls->hasLibraries) device->attach(std::move(solver));
    return device;
}

}  // namespace ql::testing
