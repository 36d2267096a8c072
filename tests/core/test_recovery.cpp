// What recovery solves, and when.
#include <QTest>

#include "core/capture/capture.h"
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/model/operators.h"
#include "core/planner/probe.h"
#include "core/quant/decide/range_chooser.h"
#include "kernels/expression.h"
#include "kernels/gram.h"
#include "tests/support/builder.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"
#include "tests/support/test_device.h"

namespace ql::testing {
namespace {

/// Three wide layers, whose inputs and whose effects on the output both lie mostly in a few directions.
struct Perceptron {
    static constexpr int64_t kWidth = 128;
    static constexpr int64_t kRank = 8;
    static constexpr size_t kFeeds = 32;

    Perceptron() {
        Dice dice(0);
        Builder net;
        const auto matrix = [&](int64_t columns) {
            return net.constant(compute(Fn::Mul, dice.tensor({kWidth, columns}), Tensor::scalar(0.1F)));
        };
        TensorId x = net.input({kWidth, kWidth});
        for (int layer = 0; layer < 3; ++layer) x = net.node("Tanh", {net.node("MatMul", {x, matrix(kWidth)})});
        model = net.finish({net.node("MatMul", {x, matrix(kRank)})});
        const auto feedAt = [directions = dice.tensor({kRank, kWidth})](size_t index) {
            Dice own(index + 1);
            const Tensor strong = multiplyMatrices(own.tensor({kWidth, kRank}), directions);
            return Feed{compute(Fn::Mul, compute(Fn::Add, strong, own.tensor({kWidth, kWidth})), Tensor::scalar(0.1F))};
        };
        const auto describe = [](size_t index) { return std::to_string(index); };
        samples = {.count = kFeeds, .read = feedAt, .describe = describe};
        unseen = {.count = 4, .read = [=](size_t index) { return feedAt(kFeeds + index); }, .describe = describe};
    }

    /// The last layer stays in FP32, so that its own rounding does not hide the others'.
    double noiseIn4Bits(Recovery recovery, const Engine& engine) const {
        const Recipe recipe{
            .base = Precision::W4, .rules = {{Rule::By::Node, "MatMul6", Precision::Fp32}}, .recovery = recovery};
        const Records records = calibrate(model, recipe, samples, engine);
        const Probe probe(*model, unseen, unseen.count, {}, {}, 0);
        return probe.scoreOf(quantizeModel(model, recipe, &records, engine).model, recipe.outputs).noise();
    }

    ModelPtr model;
    Samples samples, unseen;
};

}  // namespace

class TestRecovery : public QObject {
    Q_OBJECT

    const std::string folder_ = qEnvironmentVariable("QUANTLENS_SOURCE").toStdString() + "/resources/sample/";
    const ModelPtr model_ = loadModel(folder_ + "model.onnx");
    const Engine engine_;
    int reads_ = 0;

    Records countedRecords() {
        Samples samples = openSamples(model_, {.source = folder_ + "images.npz", .limit = 24});
        samples.read = [this, read = samples.read](size_t index) {
            ++reads_;
            return read(index);
        };
        return calibrate(model_, {Precision::Int8}, samples, engine_);
    }

    std::vector<Rule> ruleForEachLayer(Precision precision) const {
        const auto labels = nodeLabels(*model_);
        std::vector<Rule> rules;
        for (const NodeId id : model_->nodes.ids())
            if (isConvOrMatMul((*model_)[id])) rules.push_back({Rule::By::Node, labels[id], precision});
        return rules;
    }

private slots:
    void anEditRunsTheModelNoMore() {
        for (const bool perChannel : {true, false}) {
            const Records records = countedRecords();
            Planner planner = plannerFor(model_, &records, engine_);
            const Recipe whole{.base = Precision::Int8, .perChannel = perChannel};
            QVERIFY(planner.sketch(whole).isPending);
            QCOMPARE_GT(planner.plan(whole).recoveries.size(), 5U);
            reads_ = 0;
            for (const Rule& rule : ruleForEachLayer(Precision::Fp32)) {
                Recipe edited = whole;
                edited.rules = {rule};
                edited.calibration.method = Method::MinMax;
                QVERIFY(!planner.sketch(edited).isPending);
                planner.plan(edited);
            }
            QCOMPARE(reads_, 0);
        }
    }

    void aNodeThatIsSetToFourBitsIsSolvedAlone() {
        const Records records = countedRecords();
        Planner planner = plannerFor(model_, &records, engine_);
        planner.plan({Precision::Int8});
        const Recipe edited{Precision::Int8, {ruleForEachLayer(Precision::W4).back()}};
        QVERIFY(planner.sketch(edited).isPending);
        std::set<std::pair<std::string, size_t>> work;
        const auto note = [&](std::string_view stage, size_t, size_t total) { work.emplace(stage, total); };
        QCOMPARE_GT(planner.plan(edited, {.advanced = note}).countIn(Precision::W4), 0);
        QVERIFY(work == decltype(work)({{"Recovering accuracy", 1}}));
    }

    void aLayerIsSolvedAloneAsAmongTheOthers() {
        const Records records = countedRecords();
        const Plan whole = quantizeModel(model_, {Precision::Int8}, &records, engine_);
        for (const Rule& rule : ruleForEachLayer(Precision::Int8)) {
            const Plan alone = quantizeModel(model_, {Precision::Fp32, {rule}}, &records, engine_);
            QCOMPARE(alone.weights.size(), 1U);
            const auto& [id, rounded] = *alone.weights.begin();
            QVERIFY2(
                rounded.levels->value().values<int32_t>() == whole.weights.at(id).levels->value().values<int32_t>(),
                rule.pattern.c_str());
        }
    }

    void aSmoothedConvInputHasRoomOnlyIfTheFeedsAreFew() {
        Records records = countedRecords();
        const TensorId input = model_->inputs()[0];
        const Statistics smoothed = records.find(input)->statistics;
        const Recipe recipe{Precision::Int8};
        const auto highWith = [&](size_t feeds) {
            records.feeds = feeds;
            return RangeChooser(*model_, *model_, recipe, records, *engine_.store, nullptr)
                .rangeOf(input, smoothed, DType::Int8)
                .high;
        };
        QCOMPARE(highWith(1000), highWith(64));
        QCOMPARE(highWith(32) / highWith(64), 1.0625);
        QCOMPARE(highWith(4) / highWith(64), 1.25);
    }

    void aDeviceFitsTheWeightsAsWellAsTheCpu() {
        const Perceptron perceptron;
        const auto controls = std::make_shared<DeviceControls>(DeviceControls{.isFast = true});
        const double noise = perceptron.noiseIn4Bits(Recovery::Auto, {.device = makeTestDevice(controls)});
        QCOMPARE_GE(controls->factors, 9);  // for each layer, one on its own and two in the sequence
        QCOMPARE_LT(std::abs(noise / perceptron.noiseIn4Bits(Recovery::Auto, engine_) - 1), 0.15);
    }

    void bestMovesErrorsToWhereTheOutputDoesNotSeeThem() {
        const Perceptron perceptron;
        QCOMPARE_LT(perceptron.noiseIn4Bits(Recovery::Best, engine_),
                    0.6 * perceptron.noiseIn4Bits(Recovery::Auto, engine_));
    }

    void aCancelledSolveGoesOnWhereItStopped() {
        const Records records = countedRecords();
        Planner planner = plannerFor(model_, &records, engine_);
        size_t first = 0;
        size_t second = 0;
        size_t done = 0;
        const Progress impatient{[&] { return done >= 3; },
                                 [&](std::string_view stage, size_t soFar, size_t total) {
                                     if (stage == "Recovering accuracy")
                                         std::tie(done, first) = std::pair(soFar, total);
                                 }};
        QVERIFY_THROWS_EXCEPTION(Error, planner.plan({Precision::Int8}, impatient));
        planner.plan({Precision::Int8}, {{}, [&](std::string_view, size_t, size_t total) { second = total; }});
        QCOMPARE(second, first - 4);
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestRecovery)
#include "test_recovery.moc"
