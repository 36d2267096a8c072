// Convolution → [residual] → bias → [Relu] as a graph of cuDNN's backend, in the order that its precompiled engines
// know.
#include <algorithm>

#include "kernels/cuda/dnn_shared.h"

namespace ql::cuda {
namespace {

using Integers = std::vector<int64_t>;

/// A descriptor of the backend. It keeps those that it refers to.
class Descriptor {
public:
    explicit Descriptor(cudnnBackendDescriptorType_t kind)
        : handle_(owned(cudnnBackendDestroyDescriptor,
                        [&](void** made) { check(cudnnBackendCreateDescriptor(kind, made)); })) {}

    void* get() const { return handle_.get(); }

    template <class T>
    Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
        check(cudnnBackendSetAttribute(get(), name, type, 1, static_cast<const void*>(&value)));
        return *this;
    }
    template <class T>
    Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
        check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values), static_cast<const void*>(values.data())));
        return *this;
    }
    Descriptor& set(cudnnBackendAttributeName_t name, const Integers& values) {
        return set(name, CUDNN_TYPE_INT64, values);
    }
    Descriptor& refer(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others) {
        parts_.insert(parts_.end(), others.begin(), others.end());
        return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handlesOf(others));
    }
    Descriptor& finalize() {
        check(cudnnBackendFinalize(get()));
        return *this;
    }

    /// At most `most` values.
    template <class T>
    std::vector<T> read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most) const {
        std::vector<T> values(most);
        int64_t count = 0;
        check(cudnnBackendGetAttribute(get(), name, type, most, &count, values.data()));
        values.resize(std::min(count, most));
        return values;
    }
    std::vector<Descriptor> readDescriptors(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t kind,
                                            int64_t most) const {
        std::vector<Descriptor> found;
        while (std::ssize(found) < most) found.emplace_back(kind).parts_.push_back(*this);
        int64_t count = 0;
        check(cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &count,
                                       static_cast<void*>(handlesOf(found).data())));
        found.erase(found.begin() + std::min(count, most), found.end());
        return found;
    }

private:
    static std::vector<void*> handlesOf(const std::vector<Descriptor>& all) {
        std::vector<void*> handles(all.size());
        std::ranges::transform(all, handles.begin(), &Descriptor::get);
        return handles;
    }

    std::vector<Descriptor> parts_;  // declared first, and so destroyed last
    std::shared_ptr<void> handle_;
};

enum TensorName : uint8_t { kX = 1, kW, kBias, kResidual, kResult, kSums, kWithResidual, kWithBias };

/// Those after the result exist only inside the kernel, in float32.
Descriptor tensorOf(const device::LibraryConvolution& given, TensorName name) {
    const DnnAxes axes(given);
    const std::array<int32_t, 3> ones{1, 1, 1};
    const DnnAxes::Sizes sizes =
        name == kX      ? axes.sizes(given.batch, given.inChannels, given.slide.input)
        : name == kW    ? axes.sizes(given.outChannels, given.inChannels / given.groups, given.slide.kernel)
        : name == kBias ? axes.sizes(1, given.outChannels, ones.data())
                        : axes.sizes(given.batch, given.outChannels, given.slide.output);
    const DnnAxes::Sizes strides = axes.strides(sizes);
    const bool isVirtual = name > kResult;
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, isVirtual ? CUDNN_DATA_FLOAT : dnnTypeOf(given.type))
        .set(CUDNN_ATTR_TENSOR_DIMENSIONS, Integers(sizes.begin(), sizes.begin() + axes.rank))
        .set(CUDNN_ATTR_TENSOR_STRIDES, Integers(strides.begin(), strides.begin() + axes.rank))
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Integers{name})
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Integers{device::kVectorBytes})
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, isVirtual)
        .finalize();
}

Descriptor convolve(const device::LibraryConvolution& given, const Descriptor& sums) {
    const int skipped = DnnAxes(given).skipped;
    const auto spatial = [&](const int32_t* values) { return Integers(values + skipped, values + 3); };
    const Descriptor window =
        Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Integers{3 - skipped})
            .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, spatial(given.slide.padBegin))
            .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, spatial(given.slide.padBegin))
            .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, spatial(given.slide.dilations))
            .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, spatial(given.slide.strides))
            .finalize();
    return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        .refer(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, {tensorOf(given, kX)})
        .refer(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, {tensorOf(given, kW)})
        .refer(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, {sums})
        .refer(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, {window})
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F)
        .finalize();
}

/// An Add of two inputs, or a Relu of one.
Descriptor pointwise(const std::vector<Descriptor>& inputs, const Descriptor& result) {
    const bool adds = inputs.size() == 2;
    Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    function
        .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE,
             adds ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD)
        .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.refer(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function.finalize()})
        .refer(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {inputs[0]})
        .refer(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {result});
    if (adds) operation.refer(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {inputs[1]});
    return operation.finalize();
}

std::vector<Descriptor> operationsOf(const device::LibraryConvolution& given) {
    Descriptor value = tensorOf(given, kSums);
    std::vector<Descriptor> operations{convolve(given, value)};
    const auto append = [&](const std::vector<Descriptor>& inputs, TensorName result) {
        value = tensorOf(given, result);
        operations.push_back(pointwise(inputs, value));
    };
    if (given.epilogue.addsResidual) append({value, tensorOf(given, kResidual)}, kWithResidual);
    append({value, tensorOf(given, kBias)}, given.epilogue.rectifies ? kWithBias : kResult);
    if (given.epilogue.rectifies) append({value}, kResult);
    return operations;
}

/// Whether an engine rounds only where the CPU does, and is ready without compiling, which takes seconds for a model.
bool suits(const Descriptor& configuration, bool rectifies) {
    const Descriptor engine =
        configuration.readDescriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
    const auto numerics = engine.read<cudnnBackendNumericalNote_t>(
        CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    const auto behaviour = engine.read<cudnnBackendBehaviorNote_t>(
        CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::count(numerics, note) > 0; };
    return std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0 &&
           has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) && !has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
           !has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) && !has(CUDNN_NUMERICAL_NOTE_FFT) &&
           !has(CUDNN_NUMERICAL_NOTE_WINOGRAD) && (!rectifies || has(CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP));
}

void execute(cudnnContext* handle, const Descriptor& plan, const device::LibraryOperands& given) {
    Integers names{kX, kW, kBias, kResult};
    std::vector<const void*> pointers{given.x, given.w, given.bias, given.result};
    if (given.residual != nullptr) {
        names.push_back(kResidual);
        pointers.push_back(given.residual);
    }
    Descriptor operands(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    operands.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, names)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, given.workspace);
    check(cudnnBackendExecute(handle, plan.get(), operands.finalize().get()));
}

device::LibraryKernel firstSuitable(const std::shared_ptr<cudnnContext>& handle,
                                    const device::LibraryConvolution& given) {
    constexpr int64_t kMostCandidates = 32;
    const Descriptor graph = Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                                 .refer(CUDNN_ATTR_OPERATIONGRAPH_OPS, operationsOf(given))
                                 .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle.get())
                                 .finalize();
    const Descriptor heuristic = Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                     .refer(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
                                     .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A)
                                     .finalize();
    for (const Descriptor& configuration : heuristic.readDescriptors(
             CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, kMostCandidates)) {
        if (!suits(configuration, given.epilogue.rectifies)) continue;
        Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle.get())
            .refer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration});
        if (!accepts(cudnnBackendFinalize(plan.get()))) continue;
        const auto bytes = static_cast<size_t>(
            plan.read<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0));
        if (bytes <= kMostDnnWorkspace)
            return {bytes,
                    [handle, plan](const device::LibraryOperands& operands) { execute(handle.get(), plan, operands); }};
    }
    return {};
}

}  // namespace

// cuDNN declines a graph with many kinds of error, and the plain convolution can always take over.
device::LibraryKernel prepareGraph(const std::shared_ptr<cudnnContext>& handle,
                                   const device::LibraryConvolution& convolution) {
    try {
        return firstSuitable(handle, convolution);
    } catch (const device::OutOfMemory&) {
        throw;
    } catch (const std::exception&) {
        return {};
    }
}

}  // namespace ql::cuda
