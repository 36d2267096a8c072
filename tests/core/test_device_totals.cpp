// Figures that add up on a device, and what crosses its bus for them.
#include <QTest>

#include "core/capture/capture.h"
#include "core/compare/comparison.h"
#include "core/model/onnx_file.h"
#include "kernels/expression.h"
#include "tests/support/builder.h"
#include "tests/support/device_models.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"
#include "tests/support/test_device.h"

namespace ql::testing {
namespace {

const std::string kSample = qgetenv("QUANTLENS_SOURCE").toStdString() + "/resources/sample/";

Tensor figuresOf(const TensorRecord& record) {
    const Statistics& found = record.statistics;
    std::vector<double> all{static_cast<double>(found.count),
                            static_cast<double>(record.channelAxis),
                            found.mean,
                            found.deviation(),
                            found.min,
                            found.max};
    all.insert(all.end(), record.channels.max.begin(), record.channels.max.end());
    return Tensor::of(all);
}

/// Feeds of one input.
Samples samplesOf(const std::vector<Tensor>& inputs) {
    return {inputs.size(), [inputs](size_t index) { return Feed{inputs[index]}; }, [](size_t) { return "a feed"; }};
}

}  // namespace

class TestDeviceTotals : public QObject {
    Q_OBJECT

    const ModelPtr sample_ = loadModel(kSample + "model.onnx");
    const Samples images_ = openSamples(sample_, {.source = kSample + "images.npz", .limit = 10});
    std::shared_ptr<DeviceControls> controls_;

    Engine onDevice() const { return {.device = makeTestDevice(controls_)}; }

    /// What one more feed adds to the work.
    DeviceControls costOfAFeed(const Samples& samples, const std::function<void(const Samples&, const Engine&)>& work) {
        const Engine engine = onDevice();
        work(samples.only({0}), engine);  // uploads the weights, and compares each step with the CPU
        const auto costOf = [&](const Samples& feeds) {
            controls_->launches = controls_->waits = 0;
            controls_->uploaded = controls_->uploadedAside = controls_->downloaded = 0;
            work(feeds, engine);
            return *controls_;
        };
        const DeviceControls two = costOf(samples.only({0, 0}));
        const DeviceControls three = costOf(samples.only({0, 0, 0}));
        return {.uploaded = three.uploaded - two.uploaded,
                .uploadedAside = three.uploadedAside - two.uploadedAside,
                .downloaded = three.downloaded - two.downloaded,
                .launches = three.launches - two.launches,
                .waits = three.waits - two.waits};
    }

private slots:
    void init() { controls_ = std::make_shared<DeviceControls>(); }

    void aCaptureWithoutValuesWaitsAtMostTwiceAFeed() {
        const Samples tokens{1, [](size_t) { return transformerFeed(); }, [](size_t) { return "tokens"; }};
        for (const auto& [model, samples] : {std::pair(sample_, images_), {transformer(), tokens}}) {
            const Plan plan = unquantizedPlan(model);
            const DeviceControls cost = costOfAFeed(
                samples, [&](const Samples& feeds, const Engine& engine) { capture(plan, feeds, engine, {}); });
            QCOMPARE_LE(cost.waits, 2);
            QCOMPARE_LE(cost.downloaded, model == sample_ ? 0U : 256U);  // the integer mask
            const DeviceControls unseen = costOfAFeed(samples, [&](const Samples& feeds, const Engine& engine) {
                Session session(*model, engine, {.observed = activationsOf(*model)});
                for (size_t i = 0; i < feeds.count; ++i) session.run(feeds.read(i));
            });
            QCOMPARE_LE(cost.launches - unseen.launches, 4);
        }
    }

    void aPreviewFetchesOnlyTheOutputs() {
        const Recipe recipe{.base = Precision::Int8};
        const Records records = calibrate(sample_, recipe, images_, {});
        const auto source = std::make_shared<const Plan>(unquantizedPlan(sample_));
        const auto quantized = std::make_shared<const Plan>(quantizeModel(sample_, recipe, &records, {}));
        const auto preview = [&](const Samples& feeds, const Engine& engine) {
            return compareRuns(*liveRun("", source, feeds, engine), *liveRun("", quantized, feeds, engine), engine,
                               {.haveEqualFeeds = true});
        };
        const DeviceControls cost = costOfAFeed(images_, preview);
        QCOMPARE(cost.waits, 1);
        QCOMPARE(cost.downloaded, 2U * 64);

        const Comparison expected = preview(images_.first(3), {});
        const Comparison found = preview(images_.first(3), onDevice());
        QCOMPARE(found.tensors.size(), expected.tensors.size());
        for (size_t i = 0; i < found.tensors.size(); ++i) {
            const auto figures = [&](const Comparison& comparison) {
                const TensorComparison& row = comparison.tensors[i];
                std::vector<double> all{static_cast<double>(row.channels.size())};
                for (const Difference& difference : {row.accumulated, row.local, row.qdq})
                    all.insert(all.end(), {static_cast<double>(difference.count), std::min(difference.sqnr(), 100.0)});
                return Tensor::of(all);
            };
            VERIFY_EMPTY(mismatch(figures(found), figures(expected), 0, 0.5));  // a value may round to the other level
            VERIFY_EMPTY(mismatch(figuresOf(found.tensors[i].first), figuresOf(expected.tensors[i].first), 1e-4));
        }
    }

    void totalsAreTheSameWithAHoldoutAndWithLittleMemory() {
        const Plan plan = unquantizedPlan(sample_);
        const Capture expected = capture(plan, images_, {}, {.holdsOut = true});
        for (const size_t capacity : {SIZE_MAX, size_t{8} << 20}) {
            *controls_ = {.capacity = capacity};
            const Capture made = capture(plan, images_, onDevice(), {.holdsOut = true});
            for (const TensorId id : activationsOf(*sample_)) {
                VERIFY_EMPTY(
                    mismatch(figuresOf(made.records.tensors[id]), figuresOf(expected.records.tensors[id]), 1e-4));
                VERIFY_EMPTY(mismatch(figuresOf(made.withoutHoldout.value_or(Records()).tensors[id]),
                                      figuresOf(expected.withoutHoldout.value_or(Records()).tensors[id]), 1e-4));
            }
        }
    }

    void aCancelledCaptureHoldsWholeFeeds() {
        const Plan plan = unquantizedPlan(sample_);
        int asked = 0;
        bool isCounting = false;
        const Progress progress{.cancelled = [&] { return isCounting && ++asked > 2; },
                                .advanced = [&](std::string_view, size_t done, size_t) { isCounting = done > 0; }};
        const Capture made = capture(plan, images_, onDevice(), {}, progress);
        QVERIFY(made.wasCancelled);
        const Records expected = capture(plan, images_.first(made.records.feeds), {}, {}).records;
        for (const TensorId id : activationsOf(*sample_))
            QCOMPARE(made.records.tensors[id].statistics.count, expected.tensors[id].statistics.count);
    }

    void theNextFeedIsUploadedBesideThisOne() {
        Builder net;
        const ModelPtr model = net.finish({net.node("Relu", {net.input({1, 20000})})});
        Dice dice(1);
        const Samples samples = samplesOf({dice.tensor({1, 20000}), dice.tensor({1, 20000}), dice.tensor({1, 20000})});
        const Plan plan = unquantizedPlan(model);
        const Records found = capture(plan, samples, onDevice(), {}).records;
        QCOMPARE(controls_->uploaded, 80000U);
        QCOMPARE(controls_->uploadedAside, 160000U);
        const Records expected = capture(plan, samples, {}, {}).records;
        for (const TensorId id : activationsOf(*model))
            QVERIFY(found.tensors[id].statistics.bins == expected.tensors[id].statistics.bins);
    }

    void momentsHoldAtEveryScale() {
        const Engine engine = onDevice();
        for (const auto& [scale, shift] :
             {std::pair(1.0F, 0.0F), {1e-30F, 0.0F}, {1e30F, 0.0F}, {1e-3F, 1.0F}, {1e7F, 1e10F}, {0.0F, -3e38F}}) {
            Program program;
            const Tensor x = evaluate(load(program, Dice(1).tensor({5, 9001})) * scale + shift, DType::Float32);
            Statistics found;
            Accumulator accumulator;
            accumulator.summarize(found, x.on(engine.device.get()));
            accumulator.collect();
            const Statistics expected = reference::summarize(x.values<double>());
            QVERIFY(found.bins == expected.bins);
            QCOMPARE_LE(std::abs(found.mean - expected.mean), 1e-6 * expected.magnitude());
            QCOMPARE_LE(std::abs(found.deviation() - expected.deviation()),
                        1e-6 * expected.deviation() + 1e-12 * expected.magnitude());
        }
    }

    void channelsAreDroppedWhereTheirNumberVaries() {
        const Engine engine = onDevice();
        Accumulator accumulator;
        TensorRecord record;
        Difference expected;
        Differences found;
        Dice dice(1);
        for (const int64_t channels : {8, 16, 3}) {
            const Tensor x = dice.tensor({4, channels});
            const Tensor y = dice.tensor({4, channels}).to(DType::Float16);
            expected.add(x, y);
            addToRecord(record, x.on(engine.device.get()), false, accumulator);
            accumulator.compare(&found, x, y.on(engine.device.get()), 1,
                                [&](Differences given) { found = std::move(given); });
        }
        accumulator.collect();
        QCOMPARE(record.statistics.count, 108U);
        QVERIFY(record.channelAxis == -1 && record.channels.max.empty() && found.channels.empty());
        QCOMPARE(found.total.count, 108U);
        QCOMPARE_LT(std::abs(found.total.sqnr() - expected.sqnr()), 1e-5);
    }

    void aModelMayBeLargerThanTheMemory() {
        Dice dice(1);
        Builder net;
        TensorId x = net.input({4, 128});
        for (int layer = 0; layer < 32; ++layer)  // 2 MB in all
            x = net.node("Tanh", {net.node("MatMul", {x, net.constant(dice.tensor({128, 128}))})});
        const ModelPtr model = net.finish({x});
        const Feed feed{dice.tensor({4, 128})};
        const Tensor expected = Session(*model, onDevice()).run(feed)[0];
        *controls_ = {.capacity = 1 << 20};
        std::string warnings;
        Session session(*model, onDevice());
        for (int run = 0; run < 2; ++run) {
            controls_->uploaded = 0;
            VERIFY_EMPTY(mismatch(
                session.run(feed, {}, {.warned = [&](const std::string& text) { warnings += text; }})[0], expected, 0));
        }
        QCOMPARE(controls_->uploaded, feed[0].byteSize() + size_t{22} * 128 * 128 * sizeof(float));  // ten stay
        QVERIFY(warnings.starts_with("the weights do not all fit in the memory of test"));
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestDeviceTotals)
#include "test_device_totals.moc"
