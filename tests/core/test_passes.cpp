#include <QTest>

#include "core/capture/capture.h"
#include "core/quant/pipeline.h"
#include "kernels/difference.h"
#include "tests/support/builder.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

/// The plan of a recipe, without recovery, calibrated on noise.
Plan planOf(const ModelPtr& model, Recipe recipe) {
    recipe.recovery = Recovery::None;
    const Records records = calibrate(model, recipe, openSamples(model, {"random:8"}), {});
    return quantizeModel(model, recipe, &records, {});
}

int64_t countOf(const Plan& plan, std::string_view op) {
    return std::ranges::count(plan.model[kMainGraph].nodes, op, [&](NodeId id) { return plan.model[id].op; });
}

double sqnrOf(const Plan& plan) {
    const Feed feed = openSamples(plan.source, {"random:1"}).read(0);
    Difference difference;
    difference.add(Session(*plan.source, {}).run(feed)[0], Session(plan.model, {}).run(feed)[0]);
    return difference.sqnr();
}

/// MatMul0, MatMul1, …, of the tensors t0, t2, t4, ….
ModelPtr productsInARow(int length, int opset = 17) {
    Dice dice(1);
    Builder net(opset);
    TensorId x = net.input({4, 64});
    for (int i = 0; i < length; ++i) x = net.node("MatMul", {x, net.constant(dice.tensor({64, 64}))});
    return net.finish({x});
}

}  // namespace

class TestPasses : public QObject {
    Q_OBJECT

private slots:
    void fp32ChangesNothing() {
        const Plan plan = planOf(productsInARow(2), {});
        QVERIFY(!plan.changesAnything());
        QCOMPARE(plan.model[kMainGraph].nodes, (*plan.source)[kMainGraph].nodes);
    }

    void aBatchNormalizationIsFoldedIntoItsConv() {
        Dice dice(2);
        Builder net;
        const auto channels = [&](const std::vector<float>& values) { return net.constant(Tensor::of(values)); };
        const TensorId sums = net.node("Conv", {net.input({1, 3, 8, 8}), net.constant(dice.tensor({2, 3, 3, 3}))});
        const TensorId y = net.node("BatchNormalization",
                                    {sums, channels({2, -3}), channels({1, 5}), channels({-4, 2}), channels({4, 9})});
        const Plan plan = planOf(net.finish({y}), {.base = Precision::Int8});
        QCOMPARE(countOf(plan, "BatchNormalization"), 0);
        QCOMPARE_GT(sqnrOf(plan), 30);
    }

    void castsStandOnlyAtTheBordersOfARegion() {
        QCOMPARE(countOf(planOf(productsInARow(3), {.base = Precision::Fp16}), "Cast"), 2);
        const Plan split = planOf(productsInARow(3), {.base = Precision::Fp16, .rules = {Rule::parse("MatMul1=fp32")}});
        QCOMPARE(countOf(split, "Cast"), 4);
        QCOMPARE(split.model.typeOf(split.model.outputs()[0]), DType::Float32);
    }

    void aTypedRangeGivesTheScaleAndZeroPoint() {
        const ModelPtr model = productsInARow(1);
        const Plan plan = planOf(model, {.base = Precision::Int8, .ranges = {{"t0", {-1, 4.1}}}});
        const Quantizer quantizer = plan.quantizers.at(model->inputs()[0]);
        QCOMPARE(quantizer.type, DType::UInt8);
        QCOMPARE(quantizer.scale, 0.02F);
        QCOMPARE(quantizer.zero, 50);
    }

    void noPairOfWeightsCanSaturate() {
        const auto worstPair = [](WeightBits bits) {
            const Plan plan = planOf(productsInARow(1), {.base = Precision::Int8, .weightBits = bits});
            const std::vector<int32_t> levels = plan.weights.begin()->second.levels->value().values<int32_t>();
            int worst = 0;
            for (size_t row = 0; row < 64; row += 2)
                for (size_t i = row * 64; i < (row + 1) * 64; ++i)
                    worst = std::max(worst, std::abs(levels[i] + levels[i + 64]));
            return worst;
        };
        QCOMPARE_LE(255 * worstPair(WeightBits::Auto), INT16_MAX);
        QCOMPARE_GT(255 * worstPair(WeightBits::Eight), INT16_MAX);
    }

    void theOpsetRisesOnlyAsFarAsNeeded() {
        const ModelPtr model = productsInARow(1, 11);
        QCOMPARE(planOf(model, {.base = Precision::Fp16}).model.opset(), 11);
        QCOMPARE(planOf(model, {.base = Precision::Int8}).model.opset(), 13);
        QCOMPARE(planOf(model, {.base = Precision::W8A16}).model.opset(), 21);
    }

    void eachTargetGetsItsOwnFormOfFourBits() {
        const Plan fused = planOf(productsInARow(2), {.base = Precision::W4, .rules = {Rule::parse("*=w4")}});
        const Plan plain = planOf(productsInARow(2),
                                  {.base = Precision::W4, .rules = {Rule::parse("*=w4")}, .target = Target::OpenVino});
        QCOMPARE(countOf(fused, "MatMulNBits"), 2);
        QCOMPARE(countOf(plain, "DequantizeLinear"), 2);
        QCOMPARE(countOf(plain, "QuantizeLinear"), 0);
        QCOMPARE_GT(std::min(sqnrOf(fused), sqnrOf(plain)), 15);
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestPasses)
#include "test_passes.moc"
