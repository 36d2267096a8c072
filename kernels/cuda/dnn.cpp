#include <cudnn.h>

#include <array>

#include "kernels/cuda/libraries.h"

namespace ql::cuda {
namespace {

constexpr size_t kMostWorkspace = size_t{1} << 30;

void check(cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS)
        throwFailure(std::string("cuDNN failed: ") + cudnnGetErrorString(status),
                     status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
}

/// False if cuDNN only declines.
bool accepts(cudnnStatus_t status) {
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
    check(status);
    return true;
}

/// cuDNN takes two spatial axes or three. It is given the last two where the first does nothing.
struct Descriptors {
    Descriptors(const device::LibraryConvolution& given, cudnnMathType_t math)
        : slide(given.slide),
          skipped(slide.input[0] == 1 && slide.kernel[0] == 1 && slide.padBegin[0] == 0 ? 1 : 0),
          type(given.type == DType::Float16    ? CUDNN_DATA_HALF
               : given.type == DType::BFloat16 ? CUDNN_DATA_BFLOAT16
                                               : CUDNN_DATA_FLOAT),
          format(given.channelsLast ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW) {
        isAccepted = describe(x.get(), sizes(given.batch, given.inChannels, slide.input)) &&
                     describe(y.get(), sizes(given.batch, given.outChannels, slide.output)) &&
                     accepts(cudnnSetFilterNdDescriptor(
                         w.get(), type, format, 5 - skipped,
                         sizes(given.outChannels, given.inChannels / given.groups, slide.kernel).data())) &&
                     accepts(cudnnSetConvolutionNdDescriptor(operation.get(), 3 - skipped, slide.padBegin + skipped,
                                                             slide.strides + skipped, slide.dilations + skipped,
                                                             CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT)) &&
                     accepts(cudnnSetConvolutionGroupCount(operation.get(), given.groups)) &&
                     accepts(cudnnSetConvolutionMathType(operation.get(), math));
    }

    /// In ONNX's order, whatever the format.
    std::array<int, 5> sizes(int first, int second, const int32_t* spatial) const {
        std::array<int, 5> all{first, second};
        std::copy(spatial + skipped, spatial + 3, all.begin() + 2);
        return all;
    }

    bool describe(cudnnTensorDescriptor_t descriptor, const std::array<int, 5>& all) const {
        const int rank = 5 - skipped;
        const bool isChannelsLast = format == CUDNN_TENSOR_NHWC;
        std::array<int, 5> strides{};
        int stride = isChannelsLast ? all[1] : 1;
        for (int axis = rank - 1; axis >= 2; stride *= all[axis--]) strides[axis] = stride;
        strides[1] = isChannelsLast ? 1 : stride;
        strides[0] = isChannelsLast ? stride : stride * all[1];
        return accepts(cudnnSetTensorNdDescriptor(descriptor, type, rank, all.data(), strides.data()));
    }

    static std::shared_ptr<cudnnTensorStruct> tensor() {
        return owned(cudnnDestroyTensorDescriptor, [](auto* made) { check(cudnnCreateTensorDescriptor(made)); });
    }

    device::Slide slide;
    int skipped;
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
            bytes > kMostWorkspace)
            continue;
        return {bytes, [=, handle = handle_, kept = convolution.adds ? 1.0F : 0.0F](const void* x, const void* w,
                                                                                    void* result, void* workspace) {
                    const float one = 1;
                    check(cudnnConvolutionForward(handle.get(), &one, d.x.get(), x, d.w.get(), w, d.operation.get(),
                                                  algorithm, workspace, bytes, &kept, d.y.get(), result));
                }};
    }
    return {};
}

}  // namespace ql::cuda
