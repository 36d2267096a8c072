#include "kernels/device/chain_kernels.h"
#include "kernels/device/launch.h"
#include "kernels/movement.h"

namespace ql::device {
namespace {

int32_t signedNarrowed(int64_t value) { return static_cast<int32_t>(narrowed(std::abs(value))) * (value < 0 ? -1 : 1); }

void needFloat32(const Tensor& x, DeviceKernel kernel) {
    x.device()->need(kernel);
    if (x.type() != DType::Float32) unsupported("a device has no such kernel for {}", x.type());
}

void needFloats(const Tensor& x, DeviceKernel kernel) {
    isHalf(x.type()) ? x.device()->need(kernel) : needFloat32(x, kernel);
}

int movableBytes(const Tensor& x) {
    x.device()->need(DeviceKernel::Movement);
    if (elementSize(x.type()) > sizeof(uint64_t)) unsupported("a device cannot move {}", x.type());
    return static_cast<int>(elementSize(x.type()));
}

/// How many elements of x make a vector, or 1 if that does not divide all of these numbers.
int64_t elementsAtOnce(const Tensor& x, const Shape& numbers) {
    const int64_t count = kVectorBytes / movableBytes(x);
    const bool divides = std::ranges::all_of(numbers, [&](int64_t number) { return number % count == 0; });
    return divides && x.device()->has(DeviceKernel::Vectors) ? count : 1;
}

AxisChange changeOf(const Tensor& x, const Tensor& result, size_t axis) {
    return {narrowed(x.shape()[axis]), narrowed(result.shape()[axis]), narrowed(result.strides()[axis])};
}

bool canCompute(Fn fn) { return fn != Fn::BitNot && (fn < Fn::BitAnd || fn > Fn::ShiftRight); }

/// A single value that is still on the CPU becomes a constant of the task.
ProgramTask::Step addInput(const Tensor& input, const Tensor& result, ProgramTask& task, std::vector<Tensor>& held) {
    if (input.device() == nullptr && input.size() == 1) return {.fn = Fn::Constant, .low = input.item<float>()};
    if (!canLoad(input.type()) || held.size() == ProgramTask::kMostInputs)
        unsupported("a device's program cannot read this {} input", input.type());
    const Tensor& moved = held.emplace_back(input.on(result.device()));
    task.inputs[held.size() - 1] = {moved.data(), moved.type(), walkOf(walkAlong(moved, result))};
    return {.fn = Fn::Load, .a = static_cast<uint8_t>(held.size() - 1)};
}

}  // namespace

uint32_t narrowed(int64_t size) {
    if (size > INT32_MAX) unsupported("a device cannot index {} elements", size);
    return static_cast<uint32_t>(size);
}

Tensor uploadIndices(const Shape& indices, Device& device) {
    return Tensor::of(std::vector<int32_t>(indices.begin(), indices.end())).on(&device);
}

Walk walkOf(const StridedWalk& walk) {
    if (walk.sizes.size() > Walk::kMostAxes) unsupported("a device cannot walk more than {} axes", Walk::kMostAxes);
    Walk result{static_cast<int>(walk.sizes.size())};
    std::ranges::transform(walk.sizes, result.sizes, narrowed);
    std::ranges::transform(walk.strides, result.strides, signedNarrowed);
    return result;
}

Slide slideOf(const Window& window, bool transposed) {
    if (window.rank() > 3) unsupported("a device has no windows over more than three axes");
    Slide slide{.transposed = transposed};
    const auto fill = [&](int32_t* to, const Shape& values, int32_t neutral) {
        std::ranges::transform(values, std::fill_n(to, 3 - window.rank(), neutral), signedNarrowed);
    };
    fill(slide.input, window.input, 1);
    fill(slide.output, window.output, 1);
    fill(slide.kernel, window.kernel, 1);
    fill(slide.strides, window.strides, 1);
    fill(slide.dilations, window.dilations, 1);
    fill(slide.padBegin, window.padBegin, 0);
    fill(slide.padEnd, window.padEnd, 0);
    narrowed(elementCount(window.kernel));
    for (size_t axis = 0; axis < window.rank(); ++axis)
        narrowed(window.input[axis] * window.strides[axis] + window.extent(axis) + window.padEnd[axis]);
    return slide;
}

void transfer(const Tensor& from, const Tensor& to) {
    if (from.size() == 0) return;
    if (to.device() != nullptr)
        return to.device()->withRoom([&] { to.device()->driver().upload(from.data(), to.data(), from.byteSize()); });
    from.device()->driver().download(from.data(), to.data(), from.byteSize());
}

std::vector<std::shared_ptr<void>> fetch(const std::vector<Span>& spans) {
    if (spans.empty()) return {};
    constexpr int64_t kAlignment = 64;
    std::vector<int64_t> starts{0};
    for (const Span& span : spans)
        starts.push_back(starts.back() + ceilDiv(static_cast<int64_t>(span.bytes), kAlignment) * kAlignment);
    Device* device = spans.front().tensor.device();
    const bool packs = device->has(DeviceKernel::Movement) && device->has(DeviceKernel::Vectors) &&
                       starts.back() <= INT32_MAX &&
                       std::ranges::all_of(spans, [&](const Span& span) { return span.tensor.device() == device; });
    const auto host = std::make_shared<Tensor>(DType::UInt8, Shape{starts.back()});
    const Tensor packed = packs ? Tensor(DType::UInt8, host->shape(), Layout::Plain, device) : Tensor();
    std::vector<std::shared_ptr<void>> buffers;
    for (size_t i = 0; i < spans.size(); ++i) {
        const auto& [tensor, offset, bytes] = spans[i];
        buffers.emplace_back(host, host->data() + starts[i]);
        const int64_t vectors = ceilDiv(static_cast<int64_t>(bytes), kVectorBytes);
        if (packs && bytes > 0) {
            const Walk straight = walkOf({{vectors}, {1}});
            launch(packed, CopyTask{vectors, kVectorBytes, tensor.data() + offset, packed.data() + starts[i], straight,
                                    straight});
        } else if (bytes > 0) {
            tensor.device()->driver().download(tensor.data() + offset, buffers.back().get(), bytes);
        }
    }
    if (packs) transfer(packed, *host);
    return buffers;
}

void clear(const Tensor& x) {
    if (x.size() > 0) x.device()->withRoom([&] { x.device()->driver().zero(x.data(), x.byteSize()); });
}

Tensor evaluate(const Program& program, DType type, Device& device) {
    device.need(DeviceKernel::Elementwise);
    if (!canStore(type) || program.code().size() > ProgramTask::kMostSteps)
        unsupported("a device cannot run this program");
    Tensor result = program.allocateResult(type, &device);
    if (result.size() == 0) return result;
    ProgramTask task{result.size(), result.data(), type, 0};
    std::vector<Tensor> held;
    for (const Instruction& step : program.code()) {
        const auto [a, b, c] = step.operands;
        if (!canCompute(step.fn)) unsupported("a device has no integer arithmetic");
        task.steps[task.stepCount++] = step.fn == Fn::Load ? addInput(program.inputs()[a], result, task, held)
                                                           : ProgramTask::Step{step.fn,
                                                                               static_cast<uint8_t>(a),
                                                                               static_cast<uint8_t>(b),
                                                                               static_cast<uint8_t>(c),
                                                                               static_cast<float>(step.low),
                                                                               static_cast<float>(step.high)};
    }
    device.withRoom([&] {
        if (!device.has(DeviceKernel::GeneratedChain) || !device.chains().launch(task, device.driver()))
            device.driver().launch(task);
    });
    return result;
}

Tensor cast(const Tensor& x, DType type) {
    Program copy;
    copy.load(x);
    return (isInteger(type) ? evaluateIntegers : evaluate)(copy, type, *x.device());
}

void copy(const Shape& shape, const View& from, const View& to) {
    if (elementCount(shape) == 0) return;
    const int bytes = movableBytes(to.tensor);
    std::array<StridedWalk, 2> walks{{{shape, from.strides}, {shape, to.strides}}};
    Shape numbers{from.offset, to.offset};
    for (const StridedWalk& walk : walks) {
        numbers.insert(numbers.end(), walk.strides.begin(), walk.strides.end() - 1);
        numbers.push_back(walk.strides.back() == 1 ? walk.sizes.back() : 1);
    }
    const int64_t atOnce = elementsAtOnce(to.tensor, numbers);
    for (StridedWalk& walk : walks) {
        walk.sizes.back() /= atOnce;
        for (size_t axis = 0; axis + 1 < walk.strides.size(); ++axis) walk.strides[axis] /= atOnce;
    }
    launch(to.tensor, CopyTask{elementCount(shape) / atOnce, static_cast<int>(bytes * atOnce),
                               from.tensor.data() + from.offset * bytes, to.tensor.data() + to.offset * bytes,
                               walkOf(walks[0]), walkOf(walks[1])});
}

void take(const Tensor& x, size_t axis, const std::vector<int64_t>& indices, const Tensor& filler,
          const Tensor& result) {
    const Tensor places = uploadIndices(indices, *x.device());
    AxisChange change = changeOf(x, result, axis);
    const int64_t atOnce = elementsAtOnce(x, {change.inner});
    change.inner /= atOnce;
    const Tensor piece = filler.valid() ? broadcastTo(filler.reshaped({1}), {atOnce}).on(x.device()) : Tensor();
    launch(result, TakeTask{result.size() / atOnce, static_cast<int>(movableBytes(x) * atOnce), x.data(), result.data(),
                            places.data<int32_t>(), change, dataOrNull<char>(piece)});
}

void resample(const Tensor& x, size_t axis, const std::vector<std::vector<Tap>>& taps, const Tensor& result) {
    needFloat32(x, DeviceKernel::Resampling);
    std::vector<int32_t> starts{0};
    std::vector<int32_t> indices;
    std::vector<float> weights;
    for (const std::vector<Tap>& position : taps) {
        for (const Tap& tap : position) {
            indices.push_back(static_cast<int32_t>(tap.index));
            weights.push_back(static_cast<float>(tap.weight));
        }
        starts.push_back(signedNarrowed(std::ssize(indices)));
    }
    const std::array tables{Tensor::of(starts).on(x.device()), Tensor::of(indices).on(x.device()),
                            Tensor::of(weights).on(x.device())};
    launch(result, ResampleTask{result.size(), x.data<float>(), result.data<float>(), tables[0].data<int32_t>(),
                                tables[1].data<int32_t>(), tables[2].data<float>(), changeOf(x, result, axis)});
}

Tensor reduce(const Tensor& x, int64_t length, int64_t inner, Reduction reduction, const Shape& shape) {
    needFloat32(x, DeviceKernel::Reduction);
    Tensor result(DType::Float32, shape, Layout::Plain, x.device());
    const Fold::Kind kind = reduction == Reduction::Max    ? Fold::kMax
                            : reduction == Reduction::Min  ? Fold::kMin
                            : reduction == Reduction::Prod ? Fold::kProduct
                                                           : Fold::kSum;
    const bool isMean = reduction == Reduction::Mean;
    const float weight = isMean ? 1 / static_cast<float>(std::bit_ceil(narrowed(length))) : 1;
    const Fold fold{x.data<float>(), narrowed(length), narrowed(inner), kind, weight};
    const float divisor = isMean ? static_cast<float>(length) * weight : 1;
    if (inner == 1) {
        launch(result, ReduceRowsTask{result.size(), fold, divisor, result.data<float>()});
    } else {
        launch(result, ReduceColumnsTask{result.size(), fold, divisor, result.data<float>()});
    }
    return result;
}

Tensor pool(const Pooling& pooling, const Tensor& x) {
    x.device()->need(DeviceKernel::Pooling);
    const bool isMax = pooling.kind == PoolKind::Max;
    if (pooling.kind == PoolKind::Norm || !hasLanes(x.type()) || (isByte(x.type()) && !isMax))
        unsupported("a device has no such pool");
    Tensor result(x.type(), pooling.window.resultShape(x.dim(0), x.dim(1)), x.layout(), x.device());
    const uint32_t inner = x.layout() == Layout::Plain ? 1 : narrowed(x.dim(1));
    const bool isWide = allowsLanes(x, inner);
    launch(result, PoolTask{threadsFor(result, isWide), x.data(), result.data(), x.type(), inner,
                            slideOf(pooling.window), isMax, pooling.kind == PoolKind::AveragePadded, isWide});
    return result;
}

Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm) {
    needFloats(x, DeviceKernel::Softmax);
    Tensor result(x.type(), x.shape(), Layout::Plain, x.device());
    launch(result, SoftmaxTask{x.size() / length,
                               x.data(),
                               result.data(),
                               x.type(),
                               x.type(),
                               narrowed(length),
                               narrowed(length),
                               logarithm,
                               false,
                               allowsLanes(x, length),
                               {Fn::Constant}});
    return result;
}

Tensor weighScores(const Tensor& scores, const Weighing& weighing) {
    needFloats(scores, DeviceKernel::Softmax);
    Tensor result(weighing.type, scores.shape(), Layout::Plain, scores.device());
    ScoreSteps steps{weighing.factor ? weighing.scaling : Fn::Constant, weighing.factor.value_or(1)};
    const Tensor mask = weighing.mask.on(scores.device());
    if (mask.valid()) {
        Shape shape = scores.shape();
        shape.back() = weighing.length;
        Shape strides = broadcastStrides(mask.shape(), mask.strides(), shape);
        steps.mask = mask.data();
        steps.maskStride = signedNarrowed(strides.back());
        shape.pop_back();
        strides.pop_back();
        steps.maskRows = walkOf({shape, strides});
    }
    const uint32_t pitch = narrowed(scores.dim(-1));
    launch(result,
           SoftmaxTask{scores.size() / pitch, scores.data(), result.data(), scores.type(), weighing.type,
                       narrowed(weighing.length), pitch, false, weighing.zeroesNan, allowsLanes(scores, pitch), steps});
    return result;
}

Tensor normalizeRows(const Tensor& x, const RowNorm& norm) {
    needFloats(x, DeviceKernel::Normalization);
    const DType scaleType = norm.scale.type() == x.type() ? x.type() : DType::Float32;
    const Tensor scale = norm.scale.to(scaleType).on(x.device());
    const Tensor bias = norm.bias.to(scaleType).on(x.device());
    Tensor result(x.type(), x.shape(), Layout::Plain, x.device());
    launch(result, NormalizeTask{x.size() / norm.length, x.data(), result.data(), x.type(), scaleType,
                                 narrowed(norm.length), static_cast<float>(norm.epsilon), dataOrNull<char>(scale),
                                 dataOrNull<char>(bias), norm.centres, allowsLanes(x, norm.length)});
    return result;
}

}  // namespace ql::device
