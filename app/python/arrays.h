// Arrays between NumPy and the kernels, without copying.
#pragma once

#include <nanobind/nanobind.h>

#include "kernels/tensor.h"

namespace ql::python {

/// Returns a read-only NumPy array that keeps the tensor's buffer alive. Other layouts and types are converted first.
nanobind::object toNumpy(const Tensor& tensor);

/// Returns a tensor that keeps the array alive. The array must be in row-major order, and hold real numbers.
Tensor fromNumpy(nanobind::handle array);

}  // namespace ql::python
