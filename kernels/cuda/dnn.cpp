#include "kernels/cuda/dnn_shared.h"

namespace ql::cuda {
namespace {

struct Descriptors : DnnAxes {
    Descriptors(const device::LibraryConvolution& given, cudnnMathType_t math)
        : DnnAxes(given),
          slide(given.slide),
          type(dnnTypeOf(given.type)),
          format(given.channelsLast ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW) {
        isAccepted = describe(x.get(), sizes(given.batch, given.inChannels, slide.input)) &&
                     describe(y.get(), sizes(given.batch, given.outChannels, slide.output)) &&
                     accepts(cudnnSetFilterNdDescriptor(
                         w.get(), type, format, rank,
                         sizes(given.outChannels, given.inChannels / given.groups, slide.kernel).data())) &&
                     accepts(cudnnSetConvolutionNdDescriptor(operation.get(), 3 - skipped, slide.padBegin + skipped,
                                                             slide.strides + skipped, slide.dilations + skipped,
                                                             CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT)) &&
                     accepts(cudnnSetConvolutionGroupCount(operation.get(), given.groups)) &&
                     accepts(cudnnSetConvolutionMathType(operation.get(), math));
    }

    bool describe(cudnnTensorDescriptor_t descriptor, const Sizes& all) const {
        return accepts(cudnnSetTensorNdDescriptor(descriptor, type, rank, all.data(), strides(all).data()));
    }

    static std::shared_ptr<cudnnTensorStruct> tensor() {
        return owned(cudnnDestroyTensorDescriptor, [](auto* made) { check(cudnnCreateTensorDescriptor(made)); });
    }

    device::Slide slide;
    cudnnDataType_t type;
    cudnnTensorFormat_t format;
    std::shared_ptr<cudnnTensorStruct> x = tensor(), y = tensor();
    std::shared_ptr<cudnnFilterStruct> w =
        owned(cudnnDestroyFilterDescriptor, [](auto* made) { check(cudnnCreateFilterDescriptor(made)); });
    std::shared_ptr<cudnnConvolutionStruct> operation =
        owned(cudnnDestroyConvolutionDescriptor, [](auto* made) { check(cudnnCreateConvolutionDescriptor(made)); });
    bool isAccepted = false;
};

/// Transforms of 16-bit operands would round them on the way.
bool multipliesDirectly(cudnnConvolutionFwdAlgo_t algorithm) {
    return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
           algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM ||
           algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
}

}  // namespace

// cuDNN may abort the process if one of its libraries is missing, so quantlens-helper tries this first.
void loadDnnParts(const std::function<void(std::string_view)>& note) {
    for (const auto& [library, checkVersion] : {std::pair("libcudnn_graph.so.9", &cudnnGraphVersionCheck),
                                                {"libcudnn_ops.so.9", &cudnnOpsVersionCheck},
                                                {"libcudnn_cnn.so.9", &cudnnCnnVersionCheck}}) {
        note(library);
        const cudnnStatus_t status = checkVersion();
        if (status == CUDNN_STATUS_SUCCESS) continue;
        throw std::runtime_error(std::string(library) + (status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH
                                                             ? " is of another version than the rest"
                                                             : " cannot be loaded"));
    }
}

Dnn::Dnn(cudaStream_t stream, bool allowsTf32)
    : allowsTf32_(allowsTf32), handle_(owned(cudnnDestroy, [](auto* made) { check(cudnnCreate(made)); })) {
    check(cudnnSetStream(handle_.get(), stream));
}

size_t Dnn::version() { return cudnnGetVersion(); }

device::LibraryKernel Dnn::prepare(const device::LibraryConvolution& convolution) const {
    if (convolution.epilogue.addsBias) return prepareGraph(handle_, convolution);
    const bool isHalfPrecision = convolution.type != DType::Float32;
    // For float32, the default math allows TF32, and only FMA math rules it out.
    const Descriptors d(convolution, isHalfPrecision ? CUDNN_TENSOR_OP_MATH
                                     : allowsTf32_   ? CUDNN_DEFAULT_MATH
                                                     : CUDNN_FMA_MATH);
    std::array<cudnnConvolutionFwdAlgoPerf_t, size_t{2} * CUDNN_CONVOLUTION_FWD_ALGO_COUNT> candidates{};
    int count = 0;
    if (!d.isAccepted ||
        !accepts(cudnnGetConvolutionForwardAlgorithm_v7(handle_.get(), d.x.get(), d.w.get(), d.operation.get(),
                                                        d.y.get(), candidates.size(), &count, candidates.data())))
        return {};
    for (int i = 0; i < count; ++i) {
        const cudnnConvolutionFwdAlgo_t algorithm = candidates[i].algo;
        size_t bytes = 0;
        if (candidates[i].status != CUDNN_STATUS_SUCCESS || (isHalfPrecision && !multipliesDirectly(algorithm)) ||
            !accepts(cudnnGetConvolutionForwardWorkspaceSize(handle_.get(), d.x.get(), d.w.get(), d.operation.get(),
                                                             d.y.get(), algorithm, &bytes)) ||
            bytes > kMostDnnWorkspace)
            continue;
        const auto run = [=, handle = handle_,
                          kept = convolution.adds ? 1.0F : 0.0F](const device::LibraryOperands& given) {
            const float one = 1;
            check(cudnnConvolutionForward(handle.get(), &one, d.x.get(), given.x, d.w.get(), given.w, d.operation.get(),
                                          algorithm, given.workspace, bytes, &kept, d.y.get(), given.result));
        };
        return {bytes, run};
    }
    return {};
}

}  // namespace ql::cuda
