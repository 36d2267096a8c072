// From tensors and shapes to the plain numbers of a task.
#pragma once

#include "kernels/device/driver.h"
#include "kernels/device/kernels.h"

namespace ql::device {

template <class T>
void launch(const Tensor& result, const T& task) {
    if (task.count > 0) result.device()->withRoom([&] { result.device()->driver().launch(task); });
}

/// The types that a task's `store` writes, and those that its `load` reads.
inline bool canStore(DType type) { return fitsFloat32(type) || type == DType::Float8E4M3; }
inline bool canLoad(DType type) { return canStore(type) || type == DType::Int32 || type == DType::Int64; }

/// Whether a task may be wide over runs of `length` elements of x.
inline bool allowsLanes(const Tensor& x, int64_t length) {
    return x.device()->has(DeviceKernel::Vectors) && hasLanes(x.type()) && length % kWideLanes == 0;
}
inline int64_t threadsFor(const Tensor& result, bool isWide) { return result.size() / (isWide ? kWideLanes : 1); }

/// Unsupported past 2^31.
uint32_t narrowed(int64_t size);

/// As int32.
Tensor uploadIndices(const Shape& indices, Device& device);
Walk walkOf(const StridedWalk& walk);
Slide slideOf(const Window& window, bool transposed = false);

/// Null for no tensor.
template <class T>
const T* dataOrNull(const Tensor& tensor) {
    return tensor.valid() ? tensor.data<T>() : nullptr;
}

}  // namespace ql::device
