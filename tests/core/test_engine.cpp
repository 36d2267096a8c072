#include <QTest>
#include <thread>

#include "core/capture/capture.h"
#include "core/engine/support.h"
#include "kernels/expression.h"
#include "tests/support/builder.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

const Shape kImage{1, 16, 12, 12};

/// Two residual blocks and a classifier. Equal seeds give equal weights in separate memory.
ModelPtr residualNet(uint64_t seed) {
    Dice dice(seed);
    Builder net;
    const auto conv = [&](TensorId x) {
        return net.node("Conv", {x, net.constant(dice.tensor({16, 16, 3, 3})), net.constant(dice.tensor({16}))},
                        {{"pads", Shape(4, 1)}});
    };
    TensorId x = net.input(kImage);
    for (int block = 0; block < 2; ++block)
        x = net.node("Relu", {net.node("Add", {conv(net.node("Relu", {conv(x)})), x})});
    x = net.node("Flatten", {net.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}})});
    return net.finish({net.node(
        "Add", {net.node("MatMul", {x, net.constant(dice.tensor({576, 10}))}), net.constant(dice.tensor({10}))})});
}

Samples noise(size_t count) {
    return {count, [](size_t index) { return Feed{Dice(100 + index).tensor(kImage)}; },
            [](size_t index) { return std::to_string(index); }};
}

Plan lowerTo(const ModelPtr& model, const Recipe& recipe, const Engine& engine) {
    const Records records = calibrate(model, recipe, noise(2), engine);
    return quantizeModel(model, recipe, &records, engine);
}

Tensor runOnce(const Model& model, const Engine& engine, const SessionOptions& options = {}) {
    return Session(model, engine, options).run(noise(1).read(0), [](TensorId, const Tensor&) {}).front();
}

std::vector<TensorId> allTensors(const Model& model) {
    std::vector<TensorId> tensors;
    for (const NodeId id : model[kMainGraph].nodes) tensors.push_back(model[id].output());
    return tensors;
}

}  // namespace

class TestEngine : public QObject {
    Q_OBJECT

private slots:
    void aSecondSessionPacksNothing() {
        const Engine engine;
        const Tensor first = runOnce(*residualNet(1), engine);
        const WeightStore::Usage before = engine.store->usage();
        QCOMPARE(before.misses, 5U);
        VERIFY_EMPTY(mismatch(runOnce(*residualNet(1), engine), first, 0));
        QCOMPARE(engine.store->usage().misses, before.misses);
        QCOMPARE(engine.store->usage().hits, before.hits + 5);
        QCOMPARE(engine.store->usage().bytes, before.bytes);
        runOnce(*residualNet(2), engine);
        QCOMPARE(engine.store->usage().misses, before.misses + 5);
    }

    void oneEditRepacksOneWeight() {
        const Engine engine;
        const ModelPtr model = residualNet(1);
        Recipe recipe{.base = Precision::Int8};
        runOnce(lowerTo(model, recipe, engine).model, engine);
        const uint64_t before = engine.store->usage().misses;
        recipe.rules = {Rule::parse("Conv0=fp16")};
        runOnce(lowerTo(model, recipe, engine).model, engine);
        QCOMPARE(engine.store->usage().misses, before + 3);  // its weights and bias converted, its weights packed
    }

    void idleEntriesKeepToTheBudget() {
        WeightStore store(2500);
        const auto make = [] { return Tensor::zeros(DType::UInt8, {1000}); };
        const Tensor held = store.get({0, 0}, make);
        for (uint64_t i = 1; i <= 5; ++i) store.get({0, i}, make);
        store.trim();
        QCOMPARE(store.usage().bytes, 3000U);
        for (const uint64_t kept : {0, 4, 5}) store.get({0, kept}, make);
        QCOMPARE(store.usage().hits, 3U);
    }

    void threadsShareOneEntry() {
        WeightStore store;
        std::atomic<int> made = 0;
        std::vector<std::jthread> threads(8);
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (uint64_t i = 0; i < 100; ++i) store.get({0, i}, [&] { return Tensor::scalar<int32_t>(++made); });
            });
        }
        threads.clear();
        QCOMPARE(made.load(), 100);
    }

    void aResultOverwritesNoTensorThatIsKept() {
        Builder net;
        const TensorId x = net.input(kImage);
        const TensorId negated = net.node("Neg", {x});
        const ModelPtr model = net.finish({net.node("Neg", {net.node("Softmax", {negated})})});
        const Feed feed = noise(1).read(0);
        Tensor seen;
        const Tensor result = Session(*model, {}, {.observed = {negated}})
                                  .run(feed, [&](TensorId, const Tensor& value) { seen = value; })
                                  .front();
        VERIFY_EMPTY(mismatch(feed[0], noise(1).read(0)[0], 0));
        VERIFY_EMPTY(mismatch(seen, compute(Fn::Neg, feed[0]), 0));
        VERIFY_EMPTY(mismatch(runOnce(*model, {}, {.observed = {negated}}), result, 0));
    }

    void aResultOverwritesNoWeightThatIsReadOnDemand() {
        const auto read = [] { return Dice(5).tensor({16, 12, 12}); };
        Builder net;
        const TensorId weight = net.constant(read());
        Model model = *net.finish({net.node("Add", {net.input(kImage), net.node("Neg", {weight})})});
        model[weight].weight = std::make_shared<const Weight>(DType::Float32, Shape{16, 12, 12}, read, true);
        Session session(model, {});
        session.run(noise(1).read(0));
        VERIFY_EMPTY(mismatch(model[weight].weight->value(), read(), 0));
    }

    void fusesOnlyWhereNobodyObserves() {
        const ModelPtr model = residualNet(1);
        Session fused(*model, {});
        const Tensor result = fused.run(noise(1).read(0)).front();
        QCOMPARE(fused.profile().size(), 7U);
        std::vector<TensorId> seen;
        const Tensor apart = Session(*model, {}, {.observed = allTensors(*model)})
                                 .run(noise(1).read(0), [&](TensorId id, const Tensor&) { seen.push_back(id); })
                                 .front();
        QVERIFY(seen == allTensors(*model));
        VERIFY_EMPTY(mismatch(apart, result, 1, 1e-4));  // the values are about 1e5
    }

    void observingNeverChangesQuantizedArithmetic() {
        for (const Precision precision : {Precision::Int8, Precision::Bf16}) {
            const Plan plan = lowerTo(residualNet(1), {.base = precision}, {});
            VERIFY_EMPTY(
                mismatch(runOnce(plan.model, {}, {.observed = allTensors(plan.model)}), runOnce(plan.model, {}), 0));
        }
    }

    void attentionGivesTheSameBitsFusedAndApart_data() {
        QTest::addColumn<Shape>("queries");
        QTest::addColumn<int>("length");
        QTest::addColumn<Shape>("mask");
        QTest::addColumn<QString>("scaling");
        QTest::addColumn<int>("axis");
        QTest::addColumn<bool>("isFused");
        QTest::newRow("bare") << Shape{3, 7, 5} << 9 << Shape() << "" << -1 << true;
        QTest::newRow("padded") << Shape{2, 3, 20, 33} << 70 << Shape{2, 1, 1, 70} << "Div" << 3 << true;
        QTest::newRow("causal, in blocks") << Shape{1, 3, 100, 8} << 1500 << Shape{100, 1500} << "Mul" << -1 << true;
        QTest::newRow("biased") << Shape{2, 3, 13, 4} << 5 << Shape{2, 3, 13, 5} << "" << -1 << true;
        QTest::newRow("masked by row") << Shape{2, 3, 13, 4} << 5 << Shape{3, 13, 1} << "Div" << -1 << true;
        QTest::newRow("widened by its mask") << Shape{1, 3, 13, 4} << 5 << Shape{2, 1, 1, 5} << "Div" << -1 << false;
        QTest::newRow("along the queries") << Shape{2, 13, 4} << 13 << Shape() << "Div" << 1 << false;
        QTest::newRow("one token") << Shape{1, 3, 1, 4} << 5 << Shape() << "Div" << -1 << false;
    }

    void attentionGivesTheSameBitsFusedAndApart() {
        QFETCH(Shape, queries);
        QFETCH(int, length);
        QFETCH(Shape, mask);
        QFETCH(QString, scaling);
        QFETCH(int, axis);
        QFETCH(bool, isFused);
        Dice dice(0);
        Builder net;
        std::vector<Tensor> feed;
        const auto input = [&](const Shape& shape) { return net.input(feed.emplace_back(dice.tensor(shape)).shape()); };
        const auto matrices = [&](int64_t rows, int64_t columns) {
            Shape shape(queries.begin(), queries.end() - 2);
            shape.insert(shape.end(), {rows, columns});
            return input(shape);
        };
        TensorId x = net.node("MatMul", {input(queries), matrices(queries.back(), length)});
        if (!scaling.isEmpty()) x = net.node(scaling.toStdString(), {x, net.constant(Tensor::scalar(1.7F))});
        if (!mask.empty()) x = net.node("Add", {input(mask), x});
        x = net.node("Softmax", {x}, {{"axis", int64_t{axis}}});
        const ModelPtr model = net.finish({net.node("MatMul", {x, matrices(length, 37)})});
        Session fused(*model, {});
        const Tensor result = fused.run(feed).front();
        QCOMPARE(fused.profile().back().kernel == "highway attention", isFused);
        Session apart(*model, {}, {.observed = allTensors(*model)});
        VERIFY_EMPTY(mismatch(result, apart.run(feed).front(), 0));
        QCOMPARE(apart.profile().size(), model->nodes.size());
    }

    void simulatingGivesTheSameNumbers() {
        const ModelPtr model = residualNet(1);
        const Tensor real = runOnce(lowerTo(model, {.base = Precision::Fp16}, {}).model, {});
        VERIFY_EMPTY(
            mismatch(runOnce(lowerTo(model, {.base = Precision::Fp16, .target = Target::Simulate}, {}).model, {}), real,
                     1, 1e-4));
    }

    void halvesAccumulateInFloat32AndOverflow() {
        Builder net;
        const TensorId x = net.input({1, 4096}, DType::Float16);
        const TensorId sum = net.node("MatMul", {x, net.node("Transpose", {x})});
        const ModelPtr model = net.finish({sum, net.node("Div", {net.node("Mul", {sum, sum}), sum})});
        const std::vector<Tensor> results =
            Session(*model, {}).run({Tensor::of(std::vector<float>(4096, 1), {1, 4096}).to(DType::Float16)});
        QCOMPARE(results[0].item<float>(), 4096.0F);    // a 16-bit sum would stop at 2048
        QCOMPARE(results[1].item<float>(), HUGE_VALF);  // fusing must not round the square away
    }

    void aResidualIsNotOverwrittenWhileItIsNeeded() {
        Dice dice(1);
        Builder net;
        const TensorId x = net.node("Conv", {net.input(kImage), net.constant(dice.tensor({16, 16, 1, 1}))});
        const TensorId sum =
            net.node("Add", {net.node("Conv", {net.node("Neg", {x}), net.constant(dice.tensor({16, 16, 1, 1}))}), x});
        const ModelPtr model = net.finish({net.node("Sub", {sum, x})});
        VERIFY_EMPTY(mismatch(runOnce(*model, {}), runOnce(*model, {}, {.observed = allTensors(*model)}), 1e-4));
    }

    void listsEveryNodeThatCannotRun() {
        Builder net;
        const TensorId x = net.node("Det", {net.input({2, 2})});
        const ModelPtr model = net.finish({net.node("Second", {net.node("First", {x}, {}, "made.up")}, {}, "made.up")});
        VERIFY_ERROR(Session(*model, {}),
                     "2 nodes cannot run:\n  made.up.First node 'First1': its operator is unknown\n  made.up.Second "
                     "node 'Second2'");
        VERIFY_ERROR(Session(*model, {.allowFallback = false}), "Det node 'Det0': it has no native kernel");
        const auto support = findSupport(*model);
        QCOMPARE(support[NodeId{0}].support, Support::Fallback);
        QCOMPARE(support[NodeId{1}].support, Support::None);
    }

    void anErrorNamesItsNodeAndTheNextRunWorks() {
        Builder net;
        const ModelPtr model =
            net.finish({net.node("Gather", {net.constant(Tensor::of<float>({5, 6})), net.input({}, DType::Int64)})});
        Session session(*model, {});
        VERIFY_ERROR(session.run({Tensor::scalar<int64_t>(2)}),
                     "Gather node 'Gather0': index 2 lies outside an axis of 2");
        QCOMPARE(session.run({Tensor::scalar<int64_t>(-1)}).front().item<float>(), 6.0F);
    }

    void aCancelledCaptureHoldsWholeFeeds() {
        const ModelPtr model = residualNet(1);
        bool isCancelled = false;
        int polls = 0;
        const Progress progress{[&] { return isCancelled && ++polls > 5; },
                                [&](std::string_view, size_t done, size_t) { isCancelled = done == 2; }};
        const Capture made = capture(unquantizedPlan(model), noise(9), {}, {}, progress);
        QVERIFY(made.wasCancelled);
        QCOMPARE(made.records.feeds, 2U);
        QCOMPARE(made.records.tensors[model->inputs().front()].statistics.count, 2U * elementCount(kImage));
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestEngine)
#include "test_engine.moc"
