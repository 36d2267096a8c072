// The solver module. cuBLAS and cuSOLVER are column-major, so they see each of our matrices transposed, and the lower
// factor L as the upper factor Lᵀ.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include "kernels/cuda/status.h"

namespace ql::cuda {
namespace {

using device::MatrixView;

constexpr float kOne = 1;
constexpr float kZero = 0;

void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throwFailure(std::string("cuBLAS failed: ") + cublasGetStatusString(status),
                     status == CUBLAS_STATUS_ALLOC_FAILED);
}

void check(cusolverStatus_t status) {
    if (status != CUSOLVER_STATUS_SUCCESS)
        throwFailure("cuSOLVER failed with status " + std::to_string(status), status == CUSOLVER_STATUS_ALLOC_FAILED);
}

class CudaSolver final : public device::Solver {
public:
    explicit CudaSolver(device::Driver& driver) : driver_(driver) {}

    void prepare() override {
        auto* const stream = static_cast<cudaStream_t>(driver_.selectStream());
        if (solver_) return;
        blas_ = owned(cublasDestroy, [](auto* made) { check(cublasCreate(made)); });
        check(cublasSetStream(blas_.get(), stream));
        const auto solver = owned(cusolverDnDestroy, [](auto* made) { check(cusolverDnCreate(made)); });
        check(cusolverDnSetStream(solver.get(), stream));
        solver_ = solver;
    }

    void multiply(MatrixView a, bool transposesA, MatrixView b, MatrixView result, bool adds) override {
        check(cublasSgemm(blas_.get(), CUBLAS_OP_N, transposesA ? CUBLAS_OP_T : CUBLAS_OP_N, result.columns,
                          result.rows, b.rows, &kOne, b.data, b.stride, a.data, a.stride, adds ? &kOne : &kZero,
                          result.data, result.stride));
    }

    int64_t floatsToFactor(MatrixView matrix) override {
        int floats = 0;
        check(cusolverDnSpotrf_bufferSize(solver_.get(), CUBLAS_FILL_MODE_UPPER, matrix.rows, matrix.data,
                                          matrix.stride, &floats));
        return floats;
    }

    void factor(MatrixView matrix, std::span<float> workspace, int32_t* fault) override {
        check(cusolverDnSpotrf(solver_.get(), CUBLAS_FILL_MODE_UPPER, matrix.rows, matrix.data, matrix.stride,
                               workspace.data(), static_cast<int>(workspace.size()), fault));
    }

    /// Solves xᵀ L Lᵀ = bᵀ: first for xᵀ L, and then for xᵀ.
    void solve(MatrixView lower, MatrixView b) override {
        for (const cublasOperation_t form : {CUBLAS_OP_N, CUBLAS_OP_T})
            check(cublasStrsm(blas_.get(), CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, form, CUBLAS_DIAG_NON_UNIT,
                              b.columns, b.rows, &kOne, lower.data, lower.stride, b.data, b.stride));
    }

private:
    device::Driver& driver_;
    std::shared_ptr<cublasContext> blas_;
    std::shared_ptr<cusolverDnContext> solver_;
};

std::string versions() {
    int version = 0;
    check(cusolverGetVersion(&version));
    return "cuSOLVER " + std::to_string(version);
}

std::unique_ptr<device::Solver> openSolver(device::Driver& driver) { return std::make_unique<CudaSolver>(driver); }

}  // namespace
}  // namespace ql::cuda

extern "C" [[gnu::visibility("default")]] const ql::device::SolverModule* quantlensSolver() {
    static const ql::device::SolverModule kModule{ql::device::Module::kInterface, ql::cuda::versions,
                                                  ql::cuda::openSolver};
    return &kModule;
}
