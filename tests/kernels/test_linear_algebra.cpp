// The algebra that recovery fits with, against sums that are spelled out.
#include <QTest>

#include "kernels/difference.h"
#include "kernels/expression.h"
#include "kernels/gptq.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"
#include "kernels/patches.h"
#include "kernels/reference/product.h"
#include "tests/support/device_models.h"
#include "tests/support/tensors.h"
#include "tests/support/test_device.h"

namespace ql::testing {
namespace {

double noiseOf(const Tensor& x, const Tensor& w, const Tensor& levels, float scale, int64_t groups) {
    Difference difference;
    difference.add(cpu::multiplyGroups(x, w, groups),
                   cpu::multiplyGroups(x, compute(Fn::Mul, levels.to(DType::Float32), Tensor::scalar(scale)), groups));
    return difference.noise;
}

}  // namespace

class TestLinearAlgebra : public QObject {
    Q_OBJECT

private slots:
    void patchesTimesWeightsAreTheConvolution() {
        Dice dice(0);
        for (const auto& [groups, filters] : {std::pair<int64_t, int64_t>(1, 5), {2, 6}, {6, 6}}) {
            const Window window{{7, 9}, {4, 7}, {3, 2}, {2, 1}, {1, 2}, {1, 0}, {1, 0}};
            const Tensor x = dice.tensor({2, 6, 7, 9});
            const Tensor w = dice.tensor({filters, 6 / groups, 3, 2});
            std::vector<int64_t> positions(size_t{2} * 4 * 7);
            std::iota(positions.begin(), positions.end(), 0);
            const Tensor expected =
                transpose(reference::convolve({2, 6, filters, groups, window}, {x, w}), {0, 2, 3, 1});
            for (const Layout layout : {Layout::Plain, Layout::ChannelsLast}) {
                const Tensor got =
                    cpu::multiplyGroups(cpu::gatherPatches(x.inLayout(layout), window, groups, positions),
                                        transpose(w, {2, 3, 1, 0}).reshaped({36 / groups, filters}), groups);
                QCOMPARE(mismatch(got.reshaped(expected.shape()), expected, 1e-5, 1e-5), "");
            }
        }
    }

    void aGramMatrixThatIsSummedInPartsServesLikeItsRows() {
        constexpr int64_t kDepth = 301;
        Dice dice(2);
        const Tensor x = dice.tensor({900, kDepth});
        Gram gram;
        for (const int64_t first : {0, 300, 600}) gram.add(narrow(x, 0, first, 300));
        const Tensor w = dice.tensor({kDepth, 24});
        const Grid grid{.scales = broadcastTo(Tensor::scalar(0.1F), {24})};
        const double fromRows = noiseOf(x, w, Gptq(x, 1, 0.01).round(w, grid), 0.1F, 1);
        QCOMPARE_LT(std::abs(noiseOf(x, w, Gptq(gram, 0.01).round(w, grid), 0.1F, 1) / fromRows - 1), 0.01);

        // Without damping, only the thousandth that is added to each diagonal entry keeps this from being exact.
        const Tensor cross = Tensor::zeros(DType::Float32, w.shape());
        addTransposedProduct(cross, x, cpu::multiplyGroups(x, w, 1));
        QCOMPARE(mismatch(solveDamped(gram, 0, cross), w, 0.02), "");
    }

    void gptqCancelsErrorsAndKeepsItsLimits() {
        constexpr int64_t kDepth = 301;  // several panels, and a row without a partner
        constexpr float kScale = 0.03F;  // at which many pairs would saturate
        Dice dice(1);
        for (const int64_t groups : {1, 2}) {
            // Rows of rank 40, and a little noise.
            const Tensor x =
                compute(Fn::Add, cpu::multiplyGroups(dice.tensor({2000, 40}), dice.tensor({40, groups * kDepth}), 1),
                        dice.tensor({2000, groups * kDepth}));
            const Tensor w = dice.tensor({kDepth, 24});
            const Tensor scales = broadcastTo(Tensor::scalar(kScale), {24});
            Program program;
            const Tensor nearest = evaluate(quantize(load(program, w), kScale, 0, DType::Int32), DType::Float32);
            const Tensor free =
                Gptq(x, groups, 0.01).round(w, {.scales = compute(Fn::Mul, scales, Tensor::scalar(2.0F))});
            QCOMPARE_LT(noiseOf(x, w, free, 2 * kScale, groups),
                        noiseOf(x, w, nearest, kScale, groups));  // with one bit less

            const std::vector<int32_t> levels =
                Gptq(x, groups, 0.01).round(w, {-100, 100, 0, true, scales}).values<int32_t>();
            int32_t greatestPair = 0;
            for (size_t i = 0; i + 24 < levels.size(); i += i % 24 == 23 ? 25 : 1)
                greatestPair = std::max(greatestPair, std::abs(levels[i] + levels[i + 24]));
            QCOMPARE(greatestPair, 128);
            QCOMPARE(std::max(std::ranges::max(levels), -std::ranges::min(levels)), 100);
        }
    }

    void feedbackAlongTheOutputsLowersTheLossThatTheirGradientsSee() {
        constexpr int64_t kDepth = 70;
        constexpr int64_t kBlock = 40;
        Dice dice(4);
        const auto correlated = [&](int64_t columns) {
            return compute(Fn::Add, multiplyMatrices(dice.tensor({500, 6}), dice.tensor({6, columns})),
                           dice.tensor({500, columns}));
        };
        const Tensor x = correlated(kDepth);
        const Tensor gradients = correlated(2 * kBlock - 9);
        std::vector<SortedFactor> outputs;
        for (const int64_t first : {int64_t{0}, kBlock}) {
            Gram gram;
            gram.add(narrow(gradients, 1, first, std::min(kBlock, gradients.dim(1) - first)));
            outputs.push_back(SortedFactor::of(gram, 0.01));
        }
        const Tensor w = dice.tensor({kDepth, gradients.dim(1)});
        w.data<float>()[5] = 0;
        Grid grid{.least = 0, .greatest = 15, .block = 32};
        cpu::fitBlocks(grid, w);
        const auto lossOf = [&](const Tensor& levels) {
            const auto seen = [&](const Tensor& weights) {
                return multiplyMatrices(multiplyMatrices(x, weights), transpose(gradients, {1, 0}));
            };
            Difference difference;
            difference.add(seen(w), seen(cpu::dequantize(levels, grid)));
            return difference.noise;
        };
        const Gptq gptq(x, 1, 0.01);
        const Tensor levels = gptq.round(w, grid, outputs);
        QCOMPARE_LT(lossOf(levels), 0.6 * lossOf(gptq.round(w, grid)));
        QCOMPARE(levels.data<int8_t>()[5], 0);
    }

    void aDeviceRoundsAsTheCpuDoes() {
        constexpr int64_t kDepth = 161;
        const auto controls = std::make_shared<DeviceControls>();
        const std::shared_ptr<Device> device = makeTestDevice(controls);
        Dice dice(3);
        const Tensor x = compute(Fn::Add, multiplyMatrices(dice.tensor({600, 20}), dice.tensor({20, kDepth})),
                                 dice.tensor({600, kDepth}));
        const Tensor w = dice.tensor({kDepth, 12});
        std::ranges::fill(w.span<float>().first(30), 0.0F);
        Grid blocks{.least = 0, .greatest = 15, .block = 32};
        cpu::fitBlocks(blocks, w);
        for (const Grid& grid : {blocks, Grid{-100, 100, 0, true, broadcastTo(Tensor::scalar(0.03F), {12})}})
            QCOMPARE(Gptq(x, 1, 0.01, device.get()).round(w, grid).values<int32_t>(),
                     Gptq(x, 1, 0.01).round(w, grid).values<int32_t>());
        QCOMPARE(controls->factors, 2);

        device->turnOff(DeviceKernel::Solver, DType::Undefined);
        QVERIFY(Gptq(x, 1, 0.01, device.get()).round(w, blocks).valid());
        QCOMPARE(controls->factors, 2);
    }

    void aWrongFactorFailsBothChecksOfTheSolver() {
        const std::string faults =
            faultsOf(*makeTestDevice(std::make_shared<DeviceControls>(DeviceControls{.spoilsFactors = true})), 1);
        QVERIFY2(faults.starts_with("solver: least squares") && faults.find("solver: GPTQ") != std::string::npos,
                 faults.c_str());
    }

    void inputsOfZeroGiveNothing() {
        QVERIFY(!Gptq(Tensor::zeros(DType::Float32, {9, 4}), 1, 0.01)
                     .round(Dice(2).tensor({4, 3}), {.scales = Tensor::of<float>({1, 1, 1})})
                     .valid());
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestLinearAlgebra)
#include "test_linear_algebra.moc"
