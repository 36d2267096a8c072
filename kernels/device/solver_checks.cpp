#include "kernels/device/checker.h"
#include "kernels/expression.h"
#include "kernels/gptq.h"
#include "kernels/movement.h"

namespace ql::device {

void checkSolver(Checker& c) {
    // The solution is less exact than the sums by about the condition number.
    constexpr double kSolutionDecibels = 80;
    // A near tie may round either way, which changes the rest of its column. With these rows, one such column of 48
    // leaves more than this, and rounding without feedback much less.
    constexpr double kRoundingDecibels = 33;
    constexpr int64_t kColumns = 48;
    constexpr int64_t kRank = 8;
    c.addTuned(DeviceKernel::Solver);
    const int64_t depth = 70 * c.scale;
    const auto gramOf = [](const Tensor& x) {
        Gram gram;
        for (const int64_t half : {0, 1}) gram.add(narrow(x, 0, half * x.dim(0) / 2, x.dim(0) / 2));
        return gram;
    };
    const Tensor w = c.noise({depth, kColumns});
    c.check(DeviceKernel::Movement, "least squares", c.noise({4 * depth, depth}), kSolutionDecibels,
            [&](const Tensor& x) {
                const Tensor cross = Tensor::zeros(DType::Float32, w.shape(), x.device());
                addTransposedProduct(cross, x, multiplyMatrices(x, w));
                const Tensor solution = solveDamped(gramOf(x), 0.1, cross);
                require(solution.valid(), "it finds no Cholesky factor");
                return solution;
            });
    const Tensor rows = compute(Fn::Add, multiplyMatrices(c.noise({4 * depth, kRank}), c.noise({kRank, depth})),
                                compute(Fn::Mul, c.noise({4 * depth, depth}), Tensor::scalar(0.1F)));
    Grid grid{.least = 0, .greatest = 15, .block = 32};
    cpu::fitBlocks(grid, w);
    c.check(DeviceKernel::Movement, "GPTQ", rows, kRoundingDecibels, [&](const Tensor& x) {
        const Tensor levels = Gptq(gramOf(x), 0.01).round(w, grid);
        require(levels.valid(), "it finds no levels");
        return multiplyMatrices(rows, cpu::dequantize(levels, grid));
    });
}

}  // namespace ql::device
