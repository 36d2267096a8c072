// The Highway kernels and oneDNN's pooling against their references.
#include <QTest>

#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/onednn.h"
#include "kernels/cpu/quantized_sum.h"
#include "kernels/difference.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"
#include "kernels/reference/elementwise.h"
#include "kernels/rows.h"
#include "kernels/statistics.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

Tensor times(const Tensor& x, float factor) { return compute(Fn::Mul, x, Tensor::scalar(factor)); }

/// Ordinary values of three sizes, and the awkward ones.
Tensor awkwardValues(Dice& dice) {
    const Tensor special = Tensor::of<float>(
        {0, -0.0F, NAN, HUGE_VALF, -HUGE_VALF, 3e38F, -3e38F, 1e-40F, 65504, 65520, 0.5F, 1.5F, 2.5F, 88, -104});
    return concat({dice.tensor({301}), times(dice.tensor({200}), 20), times(dice.tensor({100}), 1e-4F), special}, 0);
}

}  // namespace

class TestVectorKernels : public QObject {
    Q_OBJECT

private slots:
    void functions() {
        Dice dice(1);
        const Tensor a = awkwardValues(dice);
        const Tensor b = awkwardValues(dice).reshaped({a.size(), 1});
        for (const Fn fn : {Fn::Abs,
                            Fn::Neg,
                            Fn::Sqrt,
                            Fn::Round,
                            Fn::Exp,
                            Fn::Erf,
                            Fn::Sigmoid,
                            Fn::Tanh,
                            Fn::RoundToFloat16,
                            Fn::RoundToBFloat16,
                            Fn::IsNan,
                            Fn::Add,
                            Fn::Sub,
                            Fn::Mul,
                            Fn::Div,
                            Fn::Max,
                            Fn::Min,
                            Fn::Equal,
                            Fn::Less,
                            Fn::LessEqual,
                            Fn::Where,
                            Fn::Clip}) {
            Program program;
            compute(fn, load(program, a), fn == Fn::Clip ? Expr(-1) : load(program, b), 2);
            const std::string problem =
                mismatch(cpu::evaluate(program, DType::Float32),
                         reference::evaluate(program, DType::Float32, DType::Float32), 1e-37, 8 * 0x1p-23);
            QVERIFY2(problem.empty(), formatted("function {}: {}", static_cast<int>(fn), problem).c_str());
        }
    }

    void sixteenBitsRoundToNearestAndOverflow() {
        Dice dice(2);
        const Tensor values = awkwardValues(dice);
        for (const DType type : {DType::Float16, DType::BFloat16})
            VERIFY_EMPTY(mismatch(values.to(type), values.to(DType::Float64).to(type), 0));
        QCOMPARE(Tensor::scalar(65520.0F).to(DType::Float16).item<float>(), HUGE_VALF);
        QCOMPARE(Tensor::scalar(257.0F).to(DType::BFloat16).item<float>(), 256.0F);
    }

    void broadcastsInAnyLayout() {
        for (int seed = 0; seed < 200; ++seed) {
            Dice dice(seed);
            const Shape shape{dice.between(1, 3), dice.between(1, 40), dice.between(1, 19), dice.between(1, 19)};
            const auto operand = [&](DType type) {
                Shape sizes = shape;
                for (int64_t& size : sizes) size = dice.between(0, 2) == 0 ? 1 : size;
                return dice.tensor(sizes, type).inLayout(dice.flip() ? Layout::Plain : Layout::ChannelsLast);
            };
            Program program;
            // Powers of two keep every step exact, in float32 as in float64.
            const Expr sum = compute(Fn::Dequantize, load(program, operand(DType::UInt8)), 0.5, 7) +
                             compute(Fn::Dequantize, load(program, operand(DType::Int8)), 0.25, 0);
            const DType result = dice.flip() ? DType::UInt8 : DType::Int8;
            quantize(dice.flip() ? compute(Fn::Max, sum, 0) : sum, 0.5, 3, result);
            VERIFY_EMPTY(
                mismatch(cpu::evaluate(program, result), reference::evaluate(program, DType::Float32, result), 0));
        }
    }

    void aQuantizedSumHasTheBitsOfItsSteps() {
        for (int seed = 0; seed < 200; ++seed) {
            Dice dice(seed);
            const DType type = dice.flip() ? DType::UInt8 : DType::Int8;
            const Shape shape{dice.between(1, dice.flip() ? 70 : 70'000)};
            const std::array inputs{dice.tensor(shape, type), dice.tensor(shape, type)};
            const std::array zeros{dice.tensor({}, type), dice.tensor({}, type), dice.tensor({}, type)};
            const bool hasTies = dice.flip();
            const auto scale = [&] { return hasTies ? dice.between(1, 4) / 2.0F : dice.between(1, 999) / 777.0F; };
            const std::array scales{scale(), scale(), scale()};
            const bool hasRelu = dice.flip();
            const auto sumIn = [&](Program& program) {
                const auto term = [&](int i) {
                    return compute(Fn::Dequantize, load(program, inputs[i]), scales[i], load(program, zeros[i]));
                };
                const Expr sum = term(0) + term(1);
                return hasRelu ? compute(Fn::Max, sum, 0) : sum;
            };
            Program whole, head, tail;
            quantize(sumIn(whole), scales[2], load(whole, zeros[2]), type);
            const Tensor fused(type, shape);
            QVERIFY(cpu::computeQuantizedSum(whole, fused));
            quantize(load(tail, evaluate(sumIn(head), DType::Float32)), scales[2], load(tail, zeros[2]), type);
            VERIFY_EMPTY(mismatch(fused, cpu::evaluate(tail, type), 0));
        }
    }

    void rows() {
        for (int seed = 0; seed < 60; ++seed) {
            Dice dice(seed);
            const int64_t length = dice.between(1, 500);
            const Tensor x = times(dice.tensor({dice.between(1, 40), length}), dice.flip() ? 1 : 12);
            for (const bool logarithm : {false, true})
                VERIFY_EMPTY(mismatch(cpu::softmaxRows(x, length, logarithm),
                                      reference::softmaxRows(x, length, logarithm), 1e-6, 1e-5));
            const RowNorm norm{length, 1e-5, dice.tensor({length}), dice.flip() ? dice.tensor({length}) : Tensor()};
            VERIFY_EMPTY(mismatch(cpu::normalizeRows(x, norm), reference::normalizeRows(x, norm), 1e-5, 1e-5));
        }
    }

    void softmaxKeepsSmallSharesAndMasks() {
        std::vector<float> scores(200);
        for (size_t i = 0; i < scores.size(); ++i) scores[i] = -0.4F * static_cast<float>(i);
        const Tensor x = Tensor::of(scores, {200});
        VERIFY_EMPTY(mismatch(cpu::softmaxRows(x, 200, false), reference::softmaxRows(x, 200, false), 1e-38, 1e-6));
        const Tensor masked = Tensor::of(std::vector{0.0F, -HUGE_VALF, -3e38F, -1e4F, 0.0F, NAN, 0.0F, 0.0F}, {2, 4});
        const auto shares = cpu::softmaxRows(masked, 4, false).values<float>();
        QCOMPARE(std::vector(shares.begin(), shares.begin() + 4), (std::vector<float>{1, 0, 0, 0}));
        QVERIFY(std::all_of(shares.begin() + 4, shares.end(), [](float share) { return std::isnan(share); }));
    }

    void sums() {
        Dice dice(3);
        const Tensor x = dice.tensor({2, 37, 50, 50}).inLayout(Layout::ChannelsLast);
        for (const std::vector<bool>& axes :
             {std::vector{false, false, true, true}, {false, true, false, false}, {true, false, false, true}})
            VERIFY_EMPTY(mismatch(reduce(x, axes, Reduction::Mean),
                                  reduce(x.plain().to(DType::Float64), axes, Reduction::Mean).to(DType::Float32),
                                  1e-6));
    }

    void pooling() {
        for (int seed = 0; seed < 120; ++seed) {
            Dice dice(seed);
            Pooling pooling{static_cast<PoolKind>(dice.between(0, 2))};
            Window& window = pooling.window;
            Shape shape{dice.between(1, 2), dice.between(1, 40)};
            for (int64_t axis = 0, rank = dice.between(1, 3); axis < rank; ++axis) {
                window.kernel.push_back(dice.between(2, 3));
                window.strides.push_back(dice.between(1, 2));
                window.dilations.push_back(1);
                window.padBegin.push_back(dice.between(0, 1));
                window.padEnd.push_back(dice.between(0, 1));
                window.input.push_back(shape.emplace_back(dice.between(3, 9)));
                window.output.push_back(
                    (window.input[axis] + window.padBegin[axis] + window.padEnd[axis] - window.kernel[axis]) /
                        window.strides[axis] +
                    1);
            }
            const Tensor x =
                dice.tensor(shape, pooling.kind == PoolKind::Max && dice.flip() ? DType::UInt8 : DType::Float32);
            if (const Tensor tuned = cpu::onednn::pool(pooling, x); tuned.valid())
                VERIFY_EMPTY(mismatch(tuned, reference::pool(pooling, x), 1e-6));
        }
    }

    void statisticsMergeExactly() {
        Dice dice(4);
        const Tensor x = concat(
            {compute(Fn::Max, dice.tensor({50000}), Tensor::scalar(0.0F)), awkwardValues(dice), dice.tensor({30001})},
            0);
        const Statistics expected = reference::summarize(x.values<double>());
        Statistics merged = cpu::summarize(narrow(x, 0, 777, x.size() - 777));
        merged.merge(cpu::summarize(narrow(x, 0, 0, 777)));
        for (const Statistics& got : {cpu::summarize(x), merged}) {
            QVERIFY(got.bins == expected.bins);
            QCOMPARE(std::tie(got.count, got.zeros, got.min, got.max),
                     std::tie(expected.count, expected.zeros, expected.min, expected.max));
            QCOMPARE(got.nans, 1U);
            QCOMPARE(got.infs, 2U);
            QCOMPARE_LT(std::abs(got.deviation() / expected.deviation() - 1), 1e-6);
        }
    }

    void channelRangesInAnyLayout() {
        Dice dice(5);
        const Tensor x = dice.tensor({3, 21, 9, 7});
        for (const Layout layout : {Layout::Plain, Layout::ChannelsLast}) {
            const ChannelRanges ranges = cpu::channelRanges(x.inLayout(layout), 1);
            QCOMPARE(ranges.min, reduce(x, {true, false, true, true}, Reduction::Min).values<float>());
            QCOMPARE(ranges.max, reduce(x, {true, false, true, true}, Reduction::Max).values<float>());
        }
    }

    void sqnr() {
        Difference difference;
        difference.add(Tensor::of<float>({3, 4, -HUGE_VALF}), Tensor::of<float>({3, 4.5F, -HUGE_VALF}));
        QCOMPARE(difference.sqnr(), 20.0);
        difference.add(Tensor::of<float>({1}), Tensor::of<float>({NAN}));
        QCOMPARE(difference.sqnr(), -HUGE_VAL);
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestVectorKernels)
#include "test_vector_kernels.moc"
