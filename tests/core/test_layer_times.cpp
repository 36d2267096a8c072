// Every time here is made up, so that the expected figures are exact.
#include <QTest>

#include "core/analysis/tune_measured.h"
#include "core/capture/capture.h"
#include "core/deploy/tagged_model.h"
#include "core/model/labels.h"
#include "tests/support/builder.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

/// MatMul0, Add1, Tanh2, MatMul3, Add4, Tanh5, MatMul6, Add7, Tanh8.
ModelPtr threeLayers() {
    Dice dice(1);
    Builder net;
    TensorId x = net.input({4, 16});
    for (int i = 0; i < 3; ++i) {
        const TensorId product = net.node("MatMul", {x, net.constant(dice.tensor({16, 16}))});
        x = net.node("Tanh", {net.node("Add", {product, net.constant(dice.tensor({16}))})});
    }
    return net.finish({x});
}

constexpr NodeId kFirst{0}, kFirstBias{1}, kFirstTanh{2}, kSecond{3}, kSecondBias{4}, kThird{6};

/// As in ONNX Runtime's profile.
std::string entry(const std::string& name, const std::string& op, int microseconds) {
    return formatted("{{\"name\":\"{}_kernel_time\",\"dur\":{},\"args\":{{\"op_name\":\"{}\"}}}},", name, microseconds,
                     op);
}

}  // namespace

class TestLayerTimes : public QObject {
    Q_OBJECT

    const ModelPtr model_ = threeLayers();
    const Samples samples_ = openSamples(model_, {.source = "random:4"});
    const Records records_ = calibrate(model_, {Precision::Fp16}, samples_, {});

    Plan planOf(const Recipe& recipe) const { return quantizeModel(model_, recipe, &records_, {}); }

    LayerTimes timesOf(double first, double second, double third, double unmapped = 0) const {
        const IdVector<NodeId, double> zeros(model_->nodes.size());
        LayerTimes times{zeros, zeros, {{"Other", unmapped}}};
        std::tie(times.layers[kFirst], times.layers[kSecond], times.layers[kThird]) = std::tuple(first, second, third);
        return times;
    }

    /// FP32 takes 10 ms in each layer.
    Tuning tuned(const std::map<Precision, LayerTimes>& times, LatencyPair latencies, const Recipe& pinned = {}) const {
        WhatIf whatIf(model_, samples_, {});
        TuneOptions options{{Goal::Kind::Sqnr, 1}, {Precision::Fp32}, Cost::Measured};
        for (const auto& [precision, each] : times) options.allowed.push_back(precision);
        const auto layers = [&](const Plan& plan) {
            return plan.recipe.base == Precision::Fp32 ? timesOf(10, 10, 10) : times.at(plan.recipe.base);
        };
        Planner planner = plannerFor(model_, &records_);
        return tuneByTimer(whatIf, pinned, planner, nullptr, options, {layers, [&](const Plan&) { return latencies; }});
    }

    std::string precisionsOf(const Tuning& tuning) const {
        const Plan plan = planOf(tuning.best->recipe);
        return formatted("{} {} {}", nameOf(plan.decisions[kFirst].precision),
                         nameOf(plan.decisions[kSecond].precision), nameOf(plan.decisions[kThird].precision));
    }

private slots:
    void openVinosRunningMeansGiveEachRunsTime() {
        std::vector<std::vector<openvino::Counter>> runs;
        for (const int64_t mean : {1300, 700, 900, 700})  // of runs that take 1300, 100, 1300 and 100
            runs.push_back({{tagOf(kFirstBias), "FullyConnected", "brgemm_I8", mean},
                            {formatted("{}_ab_ba_{}", tagOf(kFirstTanh), tagOf(kSecond)), "Reorder", "jit_f32", 7},
                            {"Multiply_7", "Multiply", "jit_f32", 5},
                            {tagOf(kSecondBias), "Add", "undef", 0},
                            {"MVN_9", "MVN", "jit_f32", 3},
                            {tagOf(kThird), "Reshape", "unknown_f32", 0}});
        const std::vector<KernelTime> kernels = kernelsInCounters(*model_, runs);
        const std::vector<std::pair<NodeId, double>> expected{
            {kFirst, 0.1}, {kSecond, 0.007}, {kSecondBias, 0.005}, {{}, 0.003}};
        QCOMPARE(kernels.size(), expected.size());
        for (size_t i = 0; i < kernels.size(); ++i) {
            QCOMPARE(kernels[i].node.index, expected[i].first.index);
            QCOMPARE(kernels[i].milliseconds, expected[i].second);
        }
    }

    void roundedMeansDoNotBlurAShortKernel() {
        std::vector<std::vector<openvino::Counter>> runs;
        for (int64_t count = 1; count <= 12; ++count)  // 500 µs, and then 4 each
            runs.push_back({{tagOf(kFirst), "FullyConnected", "brgemm_I8", (496 + 4 * count) / count}});
        QCOMPARE_LT(std::abs(kernelsInCounters(*model_, runs).at(0).milliseconds - 0.004), 0.001);
    }

    void onnxRuntimesOwnKernelsGoToWhatTheyServe() {
        Builder net;
        const TensorId fused = net.node("Relu", {net.node("Transpose", {net.input({4})})});
        Model optimised = *net.finish({net.node("Abs", {fused})});
        optimised[fused].name = tagOf(kSecondBias) + "out0";
        std::string json = "[";
        for (const int microseconds : {9000, 20, 500, 30})
            json += formatted("{}{}{}{}{}{{\"name\":\"model_run\"}},", entry("Transpose0", "Transpose", 4),
                              entry("Relu1", "FusedGemm", microseconds), entry("Abs2", "Abs", 1),
                              entry("Abs2", "Abs", 2), entry("owner", "Loop", 100));
        const Profile profile{*model_, kernelsInProfile(*model_, json + "{}]", optimised)};
        const LayerTimes times = profile.ownTimes(*model_);
        QCOMPARE(times.layers[kSecond], 0.034);
        QCOMPARE(times.converting[kSecond], 0.004);
        QCOMPARE(times.unmapped.at("Abs"), 0.003);
        QCOMPARE(times.total(), 0.037);
    }

    void theTaggedCopyComputesTheSame() {
        Dice dice(2);
        Builder net;
        const TensorId conv = net.node("Conv", {net.input({1, 3, 5, 5}), net.constant(dice.tensor({2, 3, 3, 3}))});
        const auto pair = [&](float a, float b) { return net.constant(Tensor::of(std::vector{a, b}, {2})); };
        const ModelPtr model =
            net.finish({net.node("BatchNormalization", {conv, pair(2, 3), pair(-1, 1), pair(4, 5), pair(9, 16)})});
        const Model copy = taggedModel(*model, Runtime::OpenVino);
        const Node& scaling = copy[copy[kMainGraph].nodes.at(1)];
        QVERIFY(scaling.is("Mul") && tagsIn(*model, scaling.name) == std::vector{NodeId{1}});
        const Feed feed{dice.tensor({1, 3, 5, 5})};
        Difference difference;
        difference.add(Session(*model, {}).run(feed)[0], Session(copy, {}).run(feed)[0]);
        QCOMPARE_GT(difference.sqnr(), 120);
    }

    void conversionsAreChargedToTheQuantizedLayer_data() {
        QTest::addColumn<int>("precision");
        QTest::addColumn<bool>("hasNames");
        for (const Precision precision : {Precision::Int8, Precision::Int8Dynamic, Precision::Fp16, Precision::W4})
            for (const bool hasNames : {true, false})
                QTest::newRow(formatted("{}{}", nameOf(precision), hasNames ? " named" : " nameless").c_str())
                    << static_cast<int>(precision) << hasNames;
    }
    void conversionsAreChargedToTheQuantizedLayer() {
        QFETCH(int, precision);
        QFETCH(bool, hasNames);
        Profile profile{planOf({.rules = {{Rule::By::Node, "MatMul3", static_cast<Precision>(precision)}}}).model};
        for (const NodeId id : liveNodes(profile.model)) {
            profile.kernels.push_back({profile.model[id].op, "", 1, id});
            if (!hasNames) profile.model[id].name.clear();
        }
        const LayerTimes times = profile.timesFor(*model_, {});
        QCOMPARE(times.layers[kFirst], 2);
        QCOMPARE(times.layers[kFirstTanh], 1);
        QCOMPARE(times.layers[kThird], 2);
        QCOMPARE(times.layers[kSecond], static_cast<double>(profile.kernels.size() - 7));  // all but the other layers'
        QCOMPARE(times.converting[kSecond],
                 static_cast<double>(std::ranges::count_if(profile.kernels, &KernelTime::converts)));
        QVERIFY(times.unmapped.empty());
    }

    void aStrangersNodesAreListedAsNotMapped() {
        Builder net;
        const TensorId last = net.node("Tanh", {net.node("Cos", {net.node("Sin", {net.input({4, 16})})})});
        const Profile profile{*net.finish({last}), {{"Sin", "", 1, {0}}, {"Cos", "", 2, {1}}, {"MVN", "", 4, {}}}};
        const LayerTimes times = profile.timesFor(*model_, {});
        QCOMPARE(times.unmappedTotal(), 7);
        const auto table = timeTable(timeRows(*model_, timesOf(1, 2, 3), times), 1);
        QCOMPARE(table.size(), 6U);
        QCOMPARE(joinText(table[2]), "(2 other layers), , 5.000, -, -");
        QCOMPARE(joinText(table[3]), "(not mapped), MVN, -, 4.000, -");
    }

    void aMixCostsItsLayersMeasuredTimes() {
        const Plan whole = planOf({Precision::Int8});
        MeasuredTimes times{timesOf(10, 10, 20, 10), {{Precision::Int8, whole.decisions, timesOf(2, 15, 4, 18)}}};
        const CostModel costs(*model_, &records_, Cost::Measured, &times);
        const auto isNear = [&](const Plan& plan, double milliseconds) {
            return std::abs(costs.of(plan) - milliseconds / 50) < 1e-6;
        };
        QVERIFY(isNear(planOf({}), 50));
        QVERIFY(isNear(whole, 39));
        // Three quarters of the quantized work bring three quarters of the 8 ms that were added elsewhere.
        QVERIFY(isNear(planOf({Precision::Int8, {{Rule::By::Node, "MatMul3", Precision::Fp32}}}), 2 + 10 + 4 + 10 + 6));
    }

    void aLayerThatQuantizingSlowsStaysInFp32() {
        const Tuning tuning = tuned({{Precision::Int8, timesOf(3, 25, 3)}}, {16, 30});
        QCOMPARE(precisionsOf(tuning), "int8 fp32 int8");
        QVERIFY(tuning.slower == std::vector{kSecond} && tuning.best->excluded == tuning.slower);
        QCOMPARE(tuning.speedSentence(), "The recipe takes 16.000 ms in ONNX Runtime, against FP32's 30.000 ms");
    }

    void theMeasuredOrderOfPrecisionsWins() {
        QCOMPARE(
            precisionsOf(tuned({{Precision::Int8, timesOf(8, 8, 8)}, {Precision::Fp16, timesOf(4, 4, 4)}}, {12, 30})),
            "fp16 fp16 fp16");
    }

    void aRecipeThatIsNoFasterGivesWayToFp32() {
        for (const double milliseconds : {29.5, 40.0}) {
            const Tuning tuning = tuned({{Precision::Int8, timesOf(3, 3, 3)}}, {milliseconds, 30});
            QVERIFY(!tuning.best->recipe.quantizesAnything() && tuning.verdict != Verdict::Missed);
            QCOMPARE(tuning.best->score.outputs[0].noise, 0);
            QVERIFY(tuning.speedSentence().ends_with("against FP32's 30.000 ms. So this one is FP32"));
        }
        const Tuning tuning = tuned({{Precision::Int8, timesOf(20, 20, 20)}}, {1, 30});
        QVERIFY(!tuning.best->recipe.quantizesAnything() && !tuning.latencies);
    }

    void theUsersOwnChoicesStay() {
        const Recipe pinned{.rules = {{Rule::By::Node, "MatMul3", Precision::Int8}}};
        QCOMPARE(precisionsOf(tuned({{Precision::Int8, timesOf(3, 25, 3)}}, {20, 30}, pinned)), "int8 int8 int8");
        const Tuning slow = tuned({{Precision::Int8, timesOf(3, 25, 3)}}, {31, 30}, pinned);
        QCOMPARE(precisionsOf(slow), "fp32 int8 fp32");
        QVERIFY(slow.speedSentence().ends_with("but for the nodes that you set"));
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestLayerTimes)
#include "test_layer_times.moc"
