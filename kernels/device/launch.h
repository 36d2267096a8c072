// From tensors and shapes to the plain numbers of a task.
#pragma once

#include "kernels/device/driver.h"
#include "kernels/device/kernels.h"

namespace ql::device {

template <class T>
void launch(const Tensor& result, const T& task) {
    if (task.count > 0) result.device()->withRoom([&] { result.device()->driver().launch(task); });
}

/// Unsupported past 2^31.
uint32_t narrowed(int64_t size);

Walk walkOf(const StridedWalk& walk);
Slide slideOf(const Window& window, bool transposed = false);

/// Null for no tensor.
template <class T>
const T* dataOrNull(const Tensor& tensor) {
    return tensor.valid() ? tensor.data<T>() : nullptr;
}

}  // namespace ql::device
