// Weights in blocks, and the KL divergence of logits, against sums that are spelled out.
#include <hwy/targets.h>

#include <QTest>
#include <numeric>

#include "kernels/block_matrix.h"
#include "kernels/difference.h"
#include "kernels/divergence.h"
#include "kernels/expression.h"
#include "kernels/gptq.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

Grid fitted(Grid grid, const Tensor& w, const Tensor& energies = {}) {
    cpu::fitBlocks(grid, w, energies);
    return grid;
}

double sqnrOf(const Tensor& reference, const Tensor& values) {
    Difference difference;
    difference.add(reference, values);
    return difference.sqnr();
}

}  // namespace

class TestBlocks : public QObject {
    Q_OBJECT

private slots:
    void cleanup() { hwy::SetSupportedTargetsForTest(0); }

    void productsAreThoseOfTheDequantizedMatrixOnEveryTarget() {
        Dice dice(0);
        const std::vector<std::pair<int, Grid>> forms{
            {4, {0, 15, 32}}, {4, {-8, 7, 16}}, {8, {-127, 127, 64}}, {2, {0, 3, 32}}};
        for (const int64_t target : {HWY_AVX3_DL, HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET}) {
            hwy::SetSupportedTargetsForTest(0);
            if ((hwy::SupportedTargets() & target) == 0) continue;
            hwy::SetSupportedTargetsForTest(target);
            for (const auto& [bits, form] : forms) {
                for (const auto& [rows, depth, columns] :
                     {std::array<int64_t, 3>{1, 64, 32}, {14, 150, 37}, {7, 5, 1}}) {
                    const Tensor w = dice.tensor({depth, columns});
                    const Tensor x = dice.tensor({rows, depth});
                    const Tensor bias = dice.tensor({columns});
                    const Grid grid = fitted(form, w);
                    const Tensor levels = cpu::roundToNearest(w, grid);
                    const Tensor rounded = cpu::dequantize(levels, grid);
                    const BlockMatrix matrix = BlockMatrix::blank(columns, depth, grid.block, bits, grid.zeros.valid());
                    matrix.put(0, levels, grid.scales, grid.zeros);
                    Shape all(columns);
                    std::iota(all.begin(), all.end(), 0);
                    QCOMPARE(mismatch(transpose(matrix.dequantize(all), {1, 0}), rounded, 0, 0), "");
                    for (const bool rounds : {false, true}) {
                        const Tensor wanted = compute(
                            Fn::Add, cpu::multiplyGroups(rounds ? cpu::roundInputBlocks(x, grid.block) : x, rounded, 1),
                            bias);
                        QCOMPARE(mismatch(cpu::multiplyBlocks(x, matrix, cpu::packBlocks(matrix), bias, rounds), wanted,
                                          1e-4, 1e-4),
                                 "");
                    }
                }
            }
        }
    }

    void anInputThatIsNotFiniteShowsInTheResult() {
        const BlockMatrix matrix = BlockMatrix::blank(1, 16, 16, 4, false);
        for (const float value : {NAN, HUGE_VALF}) {
            const Tensor x = Dice(1).tensor({1, 16});
            x.data<float>()[3] = value;
            QVERIFY(std::isnan(cpu::multiplyBlocks(x, matrix, cpu::packBlocks(matrix), {}, true).item<float>()));
        }
    }

    void clippingSearchAndGptqEachLowerTheError() {
        Dice dice(2);
        const Tensor x = compute(Fn::Add, cpu::multiplyGroups(dice.tensor({900, 20}), dice.tensor({20, 150}), 1),
                                 dice.tensor({900, 150}));
        const Tensor w = dice.tensor({150, 400});
        const auto quality = [&](const Tensor& levels, const Grid& grid) {
            return sqnrOf(cpu::multiplyGroups(x, w, 1), cpu::multiplyGroups(x, cpu::dequantize(levels, grid), 1));
        };
        const Grid whole = fitted({0, 15, 32}, w);
        const Grid narrowed = fitted({0, 15, 32}, w, cpu::meanRow(compute(Fn::Mul, x, x)));
        const double nearest = quality(cpu::roundToNearest(w, narrowed), narrowed);
        QCOMPARE_GT(nearest, quality(cpu::roundToNearest(w, whole), whole) + 0.3);
        const Tensor levels = Gptq(x, 1, 0.01).round(w, narrowed);
        QCOMPARE_GT(quality(levels, narrowed), nearest + 3);
        for (int64_t i = 0; i < levels.size(); ++i) {
            const float stored = static_cast<float>(levels.data<int8_t>()[i]) +
                                 narrowed.zeros.data<float>()[i / 400 / 32 * 400 + i % 400];
            QVERIFY(stored >= 0 && stored <= 15);
        }
    }

    void divergenceKeepsItsDigitsWhereItIsSmall() {
        Dice dice(3);
        const Tensor reference =
            compute(Fn::Sub, compute(Fn::Mul, dice.tensor({1, 5003}), Tensor::scalar(4.0F)), Tensor::scalar(100.0F));
        reference.data<float>()[7] = -HUGE_VALF;
        for (const float size : {0.0F, 1e-3F, 0.05F, 3.0F}) {
            const Tensor logits =
                compute(Fn::Add, reference, compute(Fn::Mul, dice.tensor({1, 5003}), Tensor::scalar(size)));
            const std::vector<double> a = reference.values<double>();
            const std::vector<double> b = logits.values<double>();
            const auto normOf = [](const std::vector<double>& row) {
                return std::log(std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                                      [](double v) { return std::exp(v); }));
            };
            const double p = normOf(a);
            const double q = normOf(b);
            double wanted = 0;
            for (size_t i = 0; i < a.size(); ++i) wanted += i == 7 ? 0 : std::exp(a[i] - p) * (a[i] - p - b[i] + q);
            const RowDivergence row = rowDivergences(reference, logits)[0];
            QCOMPARE_LE(std::abs(row.kl - wanted), 0.01 * wanted + 1e-13);
            QCOMPARE_LT(std::abs(row.norm - q), 1e-4);
            QCOMPARE(row.best, std::ranges::max_element(b) - b.begin());
        }
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestBlocks)
#include "test_blocks.moc"
