#include <QTest>

#include "core/analysis/evaluation.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

using Values = std::vector<float>;

/// The estimates, by name, for pairs of the reference's output and the other run's.
std::map<std::string, Estimate> judge(Measure measure, const Shape& shape,
                                      const std::vector<std::pair<Values, Values>>& outputs,
                                      const std::vector<int64_t>& labels = {}) {
    Builder net;
    const ModelPtr model = net.finish({net.node("Identity", {net.input(shape)})});
    Samples samples{.count = outputs.size(),
                    .read = [&](size_t index) { return Feed{Tensor::of(outputs[index].first, shape)}; },
                    .describe = [](size_t index) { return std::to_string(index); }};
    if (!labels.empty()) samples.labelsOf = [&](size_t index) { return Labels{{labels[index]}}; };
    Evaluator evaluator(*model, {.samples = samples, .measure = measure});
    for (size_t index = 0; index < outputs.size(); ++index)
        evaluator.add(index, samples.read(index), samples.read(index), {Tensor::of(outputs[index].second, shape)});
    std::map<std::string, Estimate> byName;
    for (const Estimate& estimate : evaluator.result().estimates) byName[estimate.name] = estimate;
    return byName;
}

bool isNear(double got, double wanted) { return std::abs(got - wanted) < 1e-4; }

}  // namespace

class TestMetrics : public QObject {
    Q_OBJECT

private slots:
    void anErrorAllowsForOutliersThatTheSamplesMissed() {
        PairedMean kl;
        for (size_t sample = 0; sample < 100; ++sample) kl.add(sample, 0, 1);
        // With z² = 3.84, outliers of 0 and of 10 may be 3.84 in 103.84 of all samples.
        QCOMPARE(kl.error("kl", {0, HUGE_VAL}).differenceText(), "+1 (+0.963 to +1.33)");
        QCOMPARE(kl.error("kl", {0, 2}).differenceText(), "+1 (+0.963 to +1.04)");
    }

    void fewSamplesGiveAnErrorNoInterval() {
        PairedMean kl;
        for (size_t token = 0; token < 7000; ++token) kl.add(token / 1000, 0, 1);
        QCOMPARE(kl.error("kl", {0, HUGE_VAL}).differenceText(), "+1 (too few samples)");
    }

    void fullAgreementHasWilsonsInterval() {
        PairedMean agreement;
        for (size_t sample = 0; sample < 100; ++sample) agreement.add(sample, 1, 1);
        QCOMPARE(agreement.share("agreement").differenceText(), "+0.00 (-3.70 to +0.00)");
    }

    void losingOneIn32CannotBeToldFromChance() {
        PairedShare share;
        for (size_t sample = 0; sample < 32; ++sample) share.add(sample, true, sample > 0);
        QCOMPARE(share.estimate("top1").differenceText(), "-3.12 (-12.88 to +6.99)");
    }

    void classesAreJudgedByLabelsAndByTheReference() {
        const Values first{0.75F, 0.25F}, second{0.25F, 0.75F};
        auto got = judge(Measure::Auto, {1, 2}, {{first, first}, {first, second}, {second, second}, {second, second}},
                         {0, 0, 1, 0});
        QCOMPARE(got["top1"].reference, 75);
        QCOMPARE(got["top1"].value, 50);
        QCOMPARE(got["agreement"].value, 75);
        QVERIFY(isNear(got["kl"].value, 0.5 * std::log(3) / 4));
    }

    void aLabelPastTheClassesIsRefused() {
        VERIFY_ERROR(judge(Measure::Auto, {1, 2}, {{{1, 0}, {1, 0}}}, {2}), "label 2 is not one of");
    }

    void cosineIsTheMeanOverTheSamples() {
        auto got = judge(Measure::Cosine, {1, 2}, {{{1, 0}, {5, 0}}, {{1, 0}, {3, 4}}});
        QVERIFY(isNear(got["cosine"].value, (1 + 0.6) / 2));
    }

    void psnrTellsWhetherWhiteIs1Or255() {
        const Shape picture{1, 3, 16, 16};
        for (const float white : {1.0F, 255.0F}) {
            auto got = judge(Measure::Pictures, picture, {{Values(768, 0.8F * white), Values(768, 0.79F * white)}});
            QVERIFY(isNear(got["psnr"].value, 40));
        }
    }

    void aMeasureThatDoesNotFitIsRefused() {
        VERIFY_ERROR(judge(Measure::Pictures, {1, 2}, {{{1, 0}, {1, 0}}}), "psnr");
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestMetrics)
#include "test_metrics.moc"
