// Each tuned product against its Eigen reference, on seeded random shapes.
#include <hwy/targets.h>

#include <QTest>

#include "kernels/cpu/panel_product.h"
#include "kernels/cpu/product.h"
#include "kernels/expression.h"
#include "kernels/reference/product.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

constexpr int kRounds = 300;

/// The first rounds, and later ones that show oneDNN's rarer faults: wide groups, a transposed convolution's bias in
/// BF16, and unpacked integer weights.
std::vector<int> seeds() {
    std::vector<int> all{550, 877, 1361, 2447, 2730, 4092};
    for (int seed = 0; seed < kRounds; ++seed) all.push_back(seed);
    return all;
}

ConvShape randomConvolution(Dice& dice, bool mayTranspose) {
    const bool isDepthwise = dice.between(0, 3) == 0;
    const int64_t groups = isDepthwise ? dice.between(2, 70) : dice.flip() ? 1 : dice.between(1, 3);
    ConvShape shape{dice.between(1, 2), groups * (isDepthwise ? 1 : dice.between(1, 40)),
                    groups * (isDepthwise ? 1 : dice.between(1, 40)), groups};
    shape.transposed = mayTranspose && dice.between(0, 4) == 0;
    Window& window = shape.window;
    const int64_t rank = dice.flip() ? 2 : dice.between(1, 3);
    const bool isUsual = dice.flip();  // one kernel size and stride for every axis, as tuned paths expect
    const int64_t kernel = dice.flip() ? 3 : 1;
    const int64_t stride = dice.between(1, 2);
    const bool isWide = !shape.transposed && dice.between(0, 2) == 0;  // some windows then lie wholly in the padding
    for (int64_t axis = 0; axis < rank; ++axis) {
        window.kernel.push_back(isUsual ? kernel : dice.between(1, 4));
        window.strides.push_back(isUsual ? stride : dice.between(1, 3));
        window.dilations.push_back(isUsual ? 1 : dice.between(1, 2));
        const int64_t widest = isWide ? window.extent(axis) + 2 : window.kernel[axis] - 1;
        window.padBegin.push_back(isUsual && !isWide ? kernel / 2 : dice.between(0, widest));
        window.padEnd.push_back(isUsual && !isWide ? kernel / 2 : dice.between(0, widest));
        window.input.push_back(window.extent(axis) + dice.between(0, rank == 3 ? 3 : 16));
        const int64_t overhang = window.extent(axis) - window.padBegin[axis] - window.padEnd[axis];
        window.output.push_back(shape.transposed ? (window.input[axis] - 1) * window.strides[axis] + overhang
                                                 : (window.input[axis] - overhang) / window.strides[axis] + 1);
    }
    return shape;
}

/// Adds the optional parts at random.
Operands randomOperands(Dice& dice, DType type, const Shape& x, const Shape& w, const Shape& result, int64_t channels) {
    const DType wType = !isByte(type) ? type : dice.between(0, 3) == 0 ? DType::UInt8 : DType::Int8;
    Operands operands{.x = dice.tensor(x, type).inLayout(dice.flip() ? Layout::Plain : Layout::ChannelsLast),
                      .w = dice.tensor(w, wType)};
    if (dice.flip()) operands.packer = [](const std::string&, const std::function<Tensor()>& pack) { return pack(); };
    if (isByte(type)) {
        if (dice.flip())
            operands.w = compute(Fn::Div, operands.w, Tensor::scalar<int32_t>(2));  // which cannot saturate
        operands.xZero = dice.flip() ? 0 : dice.tensor({}, type).item<int32_t>();
        if (wType == DType::UInt8) operands.wZero = dice.tensor({channels}, wType).values<int32_t>();
        if (!operands.packer && dice.flip()) operands.wZero.assign(channels, dice.tensor({}, wType).item<int32_t>());
        operands.result = std::array{DType::Int32, DType::Float32, DType::UInt8, DType::Int8}[dice.between(0, 3)];
        if (operands.result == DType::Int32) return operands;
        Program program;
        operands.scales =
            evaluate((compute(Fn::Abs, load(program, dice.tensor({channels}))) + 1) * 1e-5, DType::Float32);
        operands.resultScale = 0.05F;
        operands.resultZero = isByte(operands.result) && dice.flip() ? 31 : 0;
    }
    if (dice.flip()) operands.bias = dice.tensor({channels});
    if (type == DType::Float32 && dice.flip()) operands.residual = dice.tensor(result);
    if (dice.flip()) operands.low = 0;
    if (dice.flip()) operands.high = 6;
    return operands;
}

/// Bare integer sums are exact, and a quantized result may fall on the other side of a tie. Float32 rounds each of
/// `depth` partial sums, whose size is about √depth.
std::string compare(const NamedProduct& tuned, const Operands& operands, const Tensor& expected, int64_t depth) {
    const double absolute = operands.result == DType::Int32 ? 0
                            : isByte(operands.result)       ? 1
                                                            : 16 * 0x1p-24 * static_cast<double>(depth + 8);
    for (int run = 0; run < 2; ++run) {  // the second has its weights packed already
        Operands given = operands;
        const Tensor got = tuned.run(given);
        if (const std::string problem = mismatch(got, expected, absolute, isFloat(operands.result) ? 1e-6 : 0);
            !problem.empty())
            return formatted("{}: {}", tuned.name, problem);
        if (isByte(operands.result) &&
            std::ranges::count(compute(Fn::Equal, got, expected).values<int32_t>(), 0) > 1 + got.size() / 500)
            return tuned.name + ": too many results are off by one";
    }
    return "";
}

/// Like compare(), for a panel product on each of Highway's targets that this CPU has.
std::string comparePanels(const std::function<NamedProduct()>& make, const Operands& operands, const Tensor& expected,
                          int64_t depth) {
    std::string problems;
    if (isHalf(operands.x.type())) return problems;
    const int64_t supported = hwy::SupportedTargets();
    for (const int64_t target : {HWY_AVX3_DL, HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET}) {
        if ((supported & target) == 0) continue;
        hwy::SetSupportedTargetsForTest(target);
        problems += compare(make(), operands, expected, depth);
    }
    hwy::SetSupportedTargetsForTest(0);
    return problems;
}

}  // namespace

class TestProducts : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() {
        QTest::addColumn<int>("code");
        for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16, DType::UInt8, DType::Int8})
            QTest::newRow(formatted("{}", type).c_str()) << static_cast<int>(type);
    }

    void convolutions() {
        QFETCH_GLOBAL(int, code);
        const auto type = static_cast<DType>(code);
        int tuned = 0;
        for (const int seed : seeds()) {
            Dice dice(seed);
            const ConvShape shape = randomConvolution(dice, !isByte(type));
            Shape x{shape.batch, shape.inChannels};
            Shape w = shape.transposed ? Shape{shape.inChannels, shape.outChannels / shape.groups}
                                       : Shape{shape.outChannels, shape.inChannels / shape.groups};
            for (size_t axis = 0; axis < shape.window.rank(); ++axis) {
                x.push_back(shape.window.input[axis]);
                w.push_back(shape.window.kernel[axis]);
            }
            const Operands operands = randomOperands(dice, type, x, w, shape.resultShape(), shape.outChannels);
            const NamedProduct product = cpu::makeConvolution(shape, operands);
            tuned += product.name != "reference" ? 1 : 0;
            const Tensor expected = reference::convolve(shape, operands);
            const int64_t depth = elementCount(w) / shape.outChannels;
            std::string problem = compare(product, operands, expected, depth);
            if (!shape.transposed)
                problem +=
                    comparePanels([&] { return cpu::makePanelConvolution(shape, type); }, operands, expected, depth);
            QVERIFY2(problem.empty(), formatted("seed {}, {} * {}, {}", seed, x, w, problem).c_str());
        }
        QCOMPARE_GT(tuned, kRounds * 3 / 4);
    }

    void matrixProducts() {
        QFETCH_GLOBAL(int, code);
        int tuned = 0;
        for (const int seed : seeds()) {
            Dice dice(seed);
            const int64_t depth = dice.between(1, dice.flip() ? 12 : 700);
            const int64_t columns = dice.between(1, dice.flip() ? 12 : 150);
            const bool transposed = dice.flip();
            Shape x{dice.between(1, dice.flip() ? 3 : 70), depth};
            Shape w = transposed ? Shape{columns, depth} : Shape{depth, columns};
            if (dice.flip()) x.insert(x.begin(), {2, dice.flip() ? 1 : 3});
            if (dice.between(0, 2) == 0) w.insert(w.begin(), 3);
            const MatMulShape shape(x, w, transposed);
            const Operands operands =
                randomOperands(dice, static_cast<DType>(code), x, w, shape.resultShape(), columns);
            const NamedProduct product = cpu::makeMatMul(shape, operands);
            tuned += product.name != "reference" && product.name != "direct" ? 1 : 0;
            const Tensor expected = reference::multiply(shape, operands);
            const auto makePanels = [&] { return cpu::makePanelMatMul(shape, operands.x.type()); };
            const std::string problem =
                compare(product, operands, expected, depth) + comparePanels(makePanels, operands, expected, depth);
            QVERIFY2(problem.empty(), formatted("seed {}, {} * {}, {}", seed, x, w, problem).c_str());
        }
        QCOMPARE_GT(tuned, kRounds / 2);
    }

    void fewRowsOfABatch() {
        QFETCH_GLOBAL(int, code);
        if (static_cast<DType>(code) != DType::Float32) return;
        for (const int seed : seeds()) {
            Dice dice(seed);
            const int64_t depth = dice.between(1, 200);
            const int64_t columns = dice.between(1, 200);
            const bool transposed = dice.flip();
            const Shape x{2, 3, dice.between(1, 5), depth};
            const Shape w = transposed ? Shape{2, 3, columns, depth} : Shape{2, 3, depth, columns};
            const MatMulShape shape(x, w, transposed);
            const Operands drawn = randomOperands(dice, DType::Float32, x, w, shape.resultShape(), columns);
            const Operands operands{.x = drawn.x, .w = drawn.w};
            const NamedProduct product = cpu::makeMatMul(shape, operands);
            QCOMPARE(std::string(product.name), "few rows");
            const std::string problem = compare(product, operands, reference::multiply(shape, operands), depth);
            QVERIFY2(problem.empty(), formatted("seed {}, {} * {}, {}", seed, x, w, problem).c_str());
        }
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestProducts)
#include "test_products.moc"
