#include <cublasLt.h>

#include <numeric>

#include "kernels/cuda/libraries.h"

namespace ql::cuda {
namespace {

constexpr uint64_t kMostWorkspace = uint64_t{32} << 20;

void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throwFailure(std::string("cuBLASLt failed: ") + cublasLtGetStatusString(status),
                     status == CUBLAS_STATUS_ALLOC_FAILED);
}

cudaDataType typeOf(DType type) {
    switch (type) {
        case DType::Float16: return CUDA_R_16F;
        case DType::BFloat16: return CUDA_R_16BF;
        case DType::Int8: return CUDA_R_8I;
        default: return CUDA_R_32F;
    }
}

/// A stack of dense column-major matrices.
auto layoutOf(cudaDataType type, int64_t rows, int64_t columns, int32_t batch, int64_t stride) {
    auto layout = owned(cublasLtMatrixLayoutDestroy,
                        [&](auto* made) { check(cublasLtMatrixLayoutCreate(made, type, rows, columns, rows)); });
    if (batch == 1) return layout;
    check(cublasLtMatrixLayoutSetAttribute(layout.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
    check(cublasLtMatrixLayoutSetAttribute(layout.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                           sizeof stride));
    return layout;
}

/// The library assumes 256 bytes unless it is told: a buffer starts so, but its later columns and matrices may not.
auto preferenceFor(int64_t wColumnBytes, int64_t xColumnBytes, int64_t resultColumnBytes, bool rounds) {
    auto preference =
        owned(cublasLtMatmulPreferenceDestroy, [](auto* made) { check(cublasLtMatmulPreferenceCreate(made)); });
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
        check(cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value, sizeof value));
    };
    const auto alignment = [](int64_t bytes) { return static_cast<uint32_t>(std::gcd(bytes, 256)); };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace);
    // Where the depth is split, the parts must not be rounded to 16 bits before they are added.
    if (rounds) set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(wColumnBytes));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(xColumnBytes));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment(resultColumnBytes));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment(resultColumnBytes));
    return preference;
}

}  // namespace

Blas::Blas(cudaStream_t stream, bool allowsTf32)
    : stream_(stream),
      allowsTf32_(allowsTf32),
      handle_(owned(cublasLtDestroy, [](auto* made) { check(cublasLtCreate(made)); })) {}

size_t Blas::version() { return cublasLtGetVersion(); }

/// The library is column-major, so it computes the transposed result: weights first, then x.
device::LibraryKernel Blas::prepare(const device::LibraryProduct& product) const {
    const device::Matrices& sizes = product.sizes;
    const bool isInteger = product.type == DType::Int8;
    const cudaDataType sumType = isInteger ? CUDA_R_32I : CUDA_R_32F;
    const cublasComputeType_t compute = isInteger                                       ? CUBLAS_COMPUTE_32I
                                        : product.type == DType::Float32 && allowsTf32_ ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                                        : CUBLAS_COMPUTE_32F;
    const auto operation =
        owned(cublasLtMatmulDescDestroy, [&](auto* made) { check(cublasLtMatmulDescCreate(made, compute, sumType)); });
    const auto set = [operation](cublasLtMatmulDescAttributes_t attribute, auto value) {
        check(
            cublasLtMatmulDescSetAttribute(operation.get(), attribute, static_cast<const void*>(&value), sizeof value));
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, int32_t{sizes.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
    const device::LibraryEpilogue epilogue = product.epilogue;
    if (epilogue.addsBias) {
        alignas(256) static const char kAligned = 0;  // the choice of a kernel goes by the pointer's alignment
        set(CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t{CUBLASLT_EPILOGUE_BIAS});
        set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, static_cast<const void*>(&kAligned));
    }

    const auto batch = static_cast<int32_t>(sizes.batch);
    const int64_t wRows = sizes.transposed ? sizes.depth : sizes.columns;
    const auto w =
        layoutOf(typeOf(product.type), wRows, sizes.transposed ? sizes.columns : sizes.depth, batch, sizes.wStride);
    const auto x = layoutOf(typeOf(product.type), sizes.depth, sizes.rows, batch, int64_t{sizes.rows} * sizes.depth);
    const auto y = layoutOf(epilogue.rounds ? typeOf(product.type) : sumType, sizes.columns, sizes.rows, batch,
                            int64_t{sizes.rows} * sizes.columns);
    const int64_t bytes = isInteger ? 1 : product.type == DType::Float32 ? 4 : 2;
    const auto preference = preferenceFor(wRows * bytes, sizes.depth * bytes,
                                          int64_t{sizes.columns} * (epilogue.rounds ? 2 : 4), epilogue.rounds);

    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation.get(), w.get(), x.get(),
                                                                 y.get(), y.get(), preference.get(), 1, &best, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
    if (found == 0 || best.state != CUBLAS_STATUS_SUCCESS) return {};
    const auto run = [=, handle = handle_, stream = stream_](const device::LibraryOperands& given) {
        const float realOne = 1;
        const int32_t wholeOne = 1;
        const int32_t zero = 0;  // in either type
        const void* one = isInteger ? static_cast<const void*>(&wholeOne) : &realOne;
        if (epilogue.addsBias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, given.bias);
        check(cublasLtMatmul(handle.get(), operation.get(), one, given.w, w.get(), given.x, x.get(),
                             epilogue.addsResidual ? one : &zero, epilogue.addsResidual ? given.residual : given.result,
                             y.get(), given.result, y.get(), &best.algo, given.workspace, best.workspaceSize, stream));
    };
    return {best.workspaceSize, run};
}

}  // namespace ql::cuda
