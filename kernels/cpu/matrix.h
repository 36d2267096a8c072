// Tensors as Eigen's matrices, multiplied by oneDNN.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <Eigen/Core>

#include "kernels/tensor.h"

namespace ql::cpu {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Ref<Matrix>;
using ConstView = Eigen::Ref<const Matrix>;

inline Eigen::Map<Matrix> matrixOf(const Tensor& tensor) {
    return {tensor.data<float>(), tensor.dim(0), tensor.dim(1)};
}

/// c = alpha × a × b + beta × c, with a or b transposed where its letter is 'T'.
inline void gemm(char formOfA, const ConstView& a, char formOfB, const ConstView& b, View c, float alpha = 1,
                 float beta = 0) {
    const int64_t depth = formOfA == 'T' ? a.rows() : a.cols();
    if (c.size() == 0 || depth == 0) return;
    const dnnl_status_t status =
        dnnl_sgemm(formOfA, formOfB, c.rows(), c.cols(), depth, alpha, a.data(), a.outerStride(), b.data(),
                   b.outerStride(), beta, c.data(), c.outerStride());
    if (status != dnnl_success) throw std::bad_alloc();
}

}  // namespace ql::cpu
