// What cuDNN's plain convolution and its graphs share.
#pragma once

#include <cudnn.h>

#include <array>

#include "kernels/cuda/libraries.h"

namespace ql::cuda {

constexpr size_t kMostDnnWorkspace = size_t{1} << 30;

inline void check(cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS)
        throwFailure(std::string("cuDNN failed: ") + cudnnGetErrorString(status),
                     status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
}

/// False if cuDNN only declines.
inline bool accepts(cudnnStatus_t status) {
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
    check(status);
    return true;
}

inline cudnnDataType_t dnnTypeOf(DType type) {
    return type == DType::Float16 ? CUDNN_DATA_HALF : type == DType::BFloat16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

/// cuDNN takes two spatial axes or three. It is given the last two where the first does nothing.
struct DnnAxes {
    using Sizes = std::array<int, 5>;

    explicit DnnAxes(const device::LibraryConvolution& given)
        : skipped(given.slide.input[0] == 1 && given.slide.kernel[0] == 1 && given.slide.padBegin[0] == 0 ? 1 : 0),
          rank(5 - skipped),
          isChannelsLast(given.channelsLast) {}

    /// In ONNX's order, whatever the layout.
    Sizes sizes(int first, int second, const int32_t* spatial) const {
        Sizes all{first, second};
        std::copy(spatial + skipped, spatial + 3, all.begin() + 2);
        return all;
    }

    Sizes strides(const Sizes& all) const {
        Sizes result{};
        int stride = isChannelsLast ? all[1] : 1;
        for (int axis = rank - 1; axis >= 2; stride *= all[axis--]) result[axis] = stride;
        result[1] = isChannelsLast ? 1 : stride;
        result[0] = isChannelsLast ? stride : stride * all[1];
        return result;
    }

    int skipped, rank;
    bool isChannelsLast;
};

/// A convolution with its epilogue, as one kernel.
device::LibraryKernel prepareGraph(const std::shared_ptr<cudnnContext>& handle,
                                   const device::LibraryConvolution& convolution);

}  // namespace ql::cuda
