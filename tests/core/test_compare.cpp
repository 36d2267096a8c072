#include <QTest>

#include "core/compare/comparison.h"
#include "core/compare/rounding.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

Statistics uniformFrom(float low) {
    std::vector<float> values(4096);
    for (size_t i = 0; i < values.size(); ++i) values[i] = low + (static_cast<float>(i) + 0.5F) / 4096;
    return cpu::summarize(Tensor::of(values));
}

/// t1 = Tanh(t0), t3 = t1 × factor, t4 = Relu(t3).
ModelPtr scaling(float factor) {
    Builder net;
    const TensorId bent = net.node("Tanh", {net.input({1, 256})});
    return net.finish({net.node("Relu", {net.node("Mul", {bent, net.constant(Tensor::scalar(factor))})})});
}

Comparison compare(const ModelPtr& first, const ModelPtr& second) {
    const auto runOf = [&](const ModelPtr& model) {
        return liveRun("", std::make_shared<const Plan>(unquantizedPlan(model)), openSamples(first, {"random:3"}), {});
    };
    return compareRuns(*runOf(first), *runOf(second), {});
}

}  // namespace

class TestCompare : public QObject {
    Q_OBJECT

private slots:
    void aMissingZeroPointTakesTheTypeOfTheIntegers() {
        for (const DType type : {DType::Int8, DType::UInt8, DType::Int16}) {
            Builder net(21);
            const TensorId levels = net.input({4}, type);
            const TensorId scale = net.constant(Tensor::of(std::vector{0.5F}, {}));
            const ModelPtr model = net.finish({net.node("DequantizeLinear", {levels, scale})});
            const std::optional<Quantizer> quantizer = roundingOf(*model, Uses(*model), levels).quantizer;
            QVERIFY(quantizer && quantizer->type == type);
            QCOMPARE(quantizer->span().low < 0, type != DType::UInt8);
        }
    }

    void distancesBetweenShiftedUniforms_data() {
        QTest::addColumn<float>("shift");
        QTest::addColumn<double>("apart");  // the share of each that the other lacks
        QTest::newRow("the same") << 0.0F << 0.0;
        QTest::newRow("half over each other") << 0.5F << 0.5;
        QTest::newRow("apart") << 2.0F << 1.0;
    }

    /// The tolerance is one bin of the shared grid.
    void distancesBetweenShiftedUniforms() {
        const QFETCH(float, shift);
        const QFETCH(double, apart);
        const Distances got = distancesBetween(uniformFrom(1), uniformFrom(1 + shift)).value_or(Distances{9, 9, 9});
        const double bin = (1 + shift) / 128;
        QCOMPARE_LE(std::abs(got.wasserstein - shift), bin);
        QCOMPARE_LE(std::abs(got.kolmogorovSmirnov - apart), bin);
        QCOMPARE_LE(std::abs(got.jensenShannon - std::sqrt(apart)), bin);
    }

    void nothingFiniteHasNoDistance() {
        QVERIFY(!distancesBetween(uniformFrom(0), cpu::summarize(Tensor::scalar(NAN))));
    }

    void equalRunsNeverDiverge() {
        const Comparison same = compare(scaling(1), scaling(1));
        QCOMPARE(same.equalFeeds, 3U);
        QCOMPARE(same.firstDivergence(), nullptr);
        QVERIFY(same.onlyInFirst.empty() && same.onlyInSecond.empty());
    }

    void theFirstDivergenceIsWhereTheModelsDiffer() {
        const Comparison other = compare(scaling(1), scaling(1.01F));
        const TensorComparison* first = other.firstDivergence();
        QVERIFY(first != nullptr);
        QCOMPARE(first->name, "t3");
        QCOMPARE_LT(std::abs(first->accumulated.sqnr() - 40), 0.01);
    }

    void renamedTensorsArePairedByWhatComputesThem() {
        auto renamed = std::make_shared<Model>(*scaling(1));
        (*renamed)[TensorId{1}].name = "another";
        const Comparison paired = compare(scaling(1), renamed);
        const TensorComparison* row = paired.find(TensorId{1});
        QVERIFY(row != nullptr);
        QCOMPARE(row->otherName, "another");
        QCOMPARE(row->by, MatchedBy::Structure);
    }

    void theFirstNanIsFound() {
        const Comparison broken = compare(scaling(1), scaling(NAN));
        const TensorComparison* first = broken.firstNotFinite();
        QVERIFY(first != nullptr && first->breaks());
        QCOMPARE(first->name, "t3");
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestCompare)
#include "test_compare.moc"
