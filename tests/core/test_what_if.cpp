#include <QTest>

#include "core/analysis/findings.h"
#include "core/analysis/what_if.h"
#include "core/capture/capture.h"
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/quant/recipe/edits.h"
#include "tests/support/builder.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

int64_t productsRun(Session& session) {
    int64_t runs = 0;
    for (const StepProfile& step : session.profile())
        runs += session.model()[step.subject].is("MatMul") ? step.runs : 0;
    return runs;
}

ModelPtr chainOf(int length) {
    Dice dice(1);
    Builder net;
    TensorId x = net.input({4, 16});
    for (int i = 0; i < length; ++i)
        x = net.node("Tanh", {net.node("MatMul", {x, net.constant(dice.tensor({16, 16}))})});
    return net.finish({x});
}

}  // namespace

class TestWhatIf : public QObject {
    Q_OBJECT

    const std::string folder_ = qgetenv("QUANTLENS_SOURCE").toStdString() + "/resources/sample/";
    const ModelPtr sample_ = loadModel(folder_ + "model.onnx");
    const Samples images_ = openSamples(sample_, {.source = folder_ + "images.npz", .limit = 3});

private slots:
    /// The tolerance is none: a step's key covers how it was fused, so a cached result has the same bits.
    void anySequenceOfEditsScoresAsAColdRunDoes() {
        const Engine engine;
        const Records records = calibrate(sample_, {Precision::Fp16}, images_, engine);
        const FusedGroups groups = fusedGroupsOf(*sample_);
        const auto labels = nodeLabels(*sample_);
        const auto tensors = tensorLabels(*sample_);
        for (const uint64_t budget : {uint64_t{1} << 30, uint64_t{1} << 21, uint64_t{1} << 16}) {
            Dice dice(budget);
            WhatIf warm(sample_, images_, engine, ActivationCache(budget));
            Recipe recipe;
            for (int edit = 0; edit < 40; ++edit) {
                const NodeId node{static_cast<int>(dice.between(0, std::ssize(sample_->nodes) - 1))};
                const auto precision = static_cast<Precision>(dice.between(0, 4));
                switch (dice.between(0, 7)) {
                    case 0: recipe = withBase(recipe, precision); break;
                    case 1: recipe.calibration.method = static_cast<Method>(dice.between(0, 3)); break;
                    case 2:
                        recipe.ranges[tensors[(*sample_)[node].output()]] = {-1,
                                                                             static_cast<double>(dice.between(1, 9))};
                        break;
                    default: recipe = withNodes(recipe, {node}, precision, groups, labels);
                }
                const Plan plan = quantizeModel(sample_, recipe, &records, engine);
                Session plain(*sample_, {});
                Session cold(quantizeModel(sample_, recipe, &records, {}).model, {});
                Difference expected;
                for (size_t feed = 0; feed < images_.count; ++feed)
                    expected.add(plain.run(images_.read(feed))[0], cold.run(images_.read(feed))[0]);
                const Score got = warm.score(plan, firstFeeds(images_.count));
                QVERIFY2(got.outputs[0].noise == expected.noise, recipeText(recipe).c_str());
                QCOMPARE_LE(warm.cache().bytes(), budget);
            }
        }
    }

    void onlyWhatLiesDownstreamRunsAgain() {
        const ModelPtr model = chainOf(6);
        const Feed feed{Dice(2).tensor({4, 16})};
        const Engine engine;
        ActivationCache cache;
        const auto productsFor = [&](const Recipe& recipe, const Feed& inputs) {
            Session session(quantizeModel(model, recipe, nullptr, engine).model, engine);
            session.resume(inputs, {&cache, feedKey(inputs)});
            return productsRun(session);
        };
        const Recipe fifth{.rules = {{Rule::By::Node, "MatMul8", Precision::Fp16}}};
        QCOMPARE(productsFor({}, feed), 6);
        QCOMPARE(productsFor(fifth, feed), 2);
        QCOMPARE(productsFor(fifth, feed), 0);
        QCOMPARE(productsFor({}, {Dice(3).tensor({4, 16})}), 6);
    }

    void randomResultsAreNeverReused() {
        Builder net;
        const ModelPtr model =
            net.finish({net.node("Multinomial", {net.input({1, 64})}, {{"sample_size", int64_t{64}}})});
        const Feed feed{Dice(4).tensor({1, 64})};
        ActivationCache cache;
        Session session(*model, {});
        QVERIFY(session.resume(feed, {&cache})[0].values<float>() != session.resume(feed, {&cache})[0].values<float>());
    }

    void aRemedyRemovesItsFinding() {
        const Records records = calibrate(sample_, {Precision::Int8}, images_, {});
        const Recipe recipe{.base = Precision::Int8, .perChannel = false};
        const auto found = [&](const Recipe& each) {
            const std::vector<Finding> findings = findingsOf(quantizeModel(sample_, each, &records, {}), &records);
            const auto at = std::ranges::find(findings, "per-tensor-depthwise", &Finding::kind);
            return at != findings.end() ? std::vector{*at} : std::vector<Finding>();
        };
        QCOMPARE(found(recipe).size(), 1U);
        QVERIFY(found(remedied(recipe, found(recipe)[0], fusedGroupsOf(*sample_), nodeLabels(*sample_))).empty());
    }

    void aQuarterIsHeldOutOnlyFromEnough() {
        QVERIFY(heldOutFeeds(15).empty());
        QCOMPARE(heldOutFeeds(16), (Feeds{3, 6, 9, 12}));
        QCOMPARE(heldOutFeeds(64, false).size(), 48U);
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestWhatIf)
#include "test_what_if.moc"
