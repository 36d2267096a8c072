// Placement, transfers and fallback, against a device that exists only in tests.
#include <QTest>
#include <numeric>

#include "core/analysis/what_if.h"
#include "core/capture/capture.h"
#include "core/compare/devices.h"
#include "core/engine/agreement.h"
#include "core/engine/devices.h"
#include "core/model/onnx_file.h"
#include "kernels/device/staging.h"
#include "kernels/expression.h"
#include "tests/support/builder.h"
#include "tests/support/device_models.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"
#include "tests/support/test_device.h"

namespace ql::testing {
namespace {

const std::string kSample = qgetenv("QUANTLENS_SOURCE").toStdString() + "/resources/sample/";

/// The operators of the steps that ran on the CPU, but for those that ran only once.
std::string operatorsOnCpu(const Model& model, const Engine& engine, const Feed& feed) {
    Session session(model, engine);
    session.run(feed);
    session.resetProfile();
    session.run(feed);
    std::set<std::string> operators;
    for (const StepProfile& step : session.profile())
        if (step.device == "cpu") operators.insert(session.model()[step.subject].op);
    return joinText({operators.begin(), operators.end()});
}

/// One convolution with a bias, over convolutionFeed().
ModelPtr convolution(DType type) {
    Dice dice(2);
    Builder net(22);
    return net.finish(
        {net.node("Conv", {net.input({1, 3, 8, 8}, type), net.constant(dice.tensor({5, 3, 3, 3}).to(type)),
                           net.constant(dice.tensor({5}).to(type))})});
}

Feed convolutionFeed(DType type) { return {Dice(3).tensor({1, 3, 8, 8}).to(type)}; }

Tensor scaled(const Tensor& x, float factor) { return compute(Fn::Mul, x, Tensor::scalar(factor)); }

}  // namespace

class TestPlacement : public QObject {
    Q_OBJECT

    const ModelPtr sample_ = loadModel(kSample + "model.onnx");
    const Samples images_ = openSamples(sample_, {.source = kSample + "images.npz", .batch = 2, .limit = 2});
    std::shared_ptr<DeviceControls> controls_;

    std::vector<std::string> warnings_;
    const Progress listening_{.warned = [this](const std::string& sentence) { warnings_.push_back(sentence); }};

    Engine onDevice() const { return {.device = makeTestDevice(controls_)}; }

    Samples samplesFor(const ModelPtr& model) const {
        return model == sample_ ? images_
                                : Samples{1, [](size_t) { return transformerFeed(); }, [](size_t) { return "tokens"; }};
    }

private slots:
    void init() {
        controls_ = std::make_shared<DeviceControls>();
        warnings_.clear();
    }

    void everyKernelAgreesWithItsReference() {
        controls_->lanes = 3;
        VERIFY_EMPTY(faultsOf(*makeTestDevice(controls_), 1));
        *controls_ = {.allowsTf32 = true};
        VERIFY_EMPTY(faultsOf(*makeTestDevice(controls_), 1));
        *controls_ = {.hasLibraries = false};
        VERIFY_EMPTY(faultsOf(*makeTestDevice(controls_), 2));
    }

    void everyKernelAgreesOnARealGpu() {
        if (const Gpus gpus = findGpus(); gpus.descriptions.empty()) QSKIP(("no GPU: " + gpus.problem).c_str());
        VERIFY_EMPTY(faultsOf(*openDevice("cuda"), 4));
    }

    void aGpuThatIsNotThereIsAnError() {
        VERIFY_ERROR(openDevice("cuda:99"), "there is no GPU for cuda:99: ");
        VERIFY_ERROR(openDevice("cuda:x"), "not a device");
    }

    void networksStayOnTheDeviceUnderEveryRecipe() {
        for (const ModelPtr& model : {sample_, transformer()}) {
            const Samples samples = samplesFor(model);
            for (size_t i = 0; i < kPrecisionNames.size(); ++i) {
                const Recipe recipe{.base = static_cast<Precision>(i)};
                const Records records = calibrate(model, recipe, samples, onDevice());
                const Plan plan = quantizeModel(model, recipe, &records, {});
                QCOMPARE(operatorsOnCpu(plan.model, onDevice(), samples.read(0)),
                         model == sample_ ? "" : "Concat, Shape");
                // Rounding makes whole steps of last bits, so the two devices agree in what a recipe costs.
                const auto sqnrOn = [&](const Engine& engine) {
                    const Score score = WhatIf(model, samples, engine).score(plan, firstFeeds(samples.count));
                    return std::min(score.outputSqnr().value_or(NAN), 200.0);
                };
                QCOMPARE_LT(std::abs(sqnrOn(onDevice()) - sqnrOn({})), 3);
            }
            QCOMPARE_GT(compareWithCpu(model, samples, onDevice()).sqnr, 100);
        }
    }

    void onlyInputsAndOutputsCrossTheBus() {
        const Engine engine = onDevice();
        const Feed feed = images_.read(0);
        Session session(*sample_, engine);
        for (int run = 0; run < 2; ++run) session.run(feed);  // in the first, weights take buffers from the pool
        const DeviceControls before = *controls_;
        const Tensor output = session.run(feed)[0];
        QCOMPARE(controls_->uploaded - before.uploaded, feed[0].byteSize());
        QCOMPARE(controls_->downloaded - before.downloaded, output.byteSize());
        QCOMPARE(controls_->allocations, before.allocations);

        const uint64_t misses = engine.store->usage().misses;
        Session(*sample_, engine).run(feed);
        QCOMPARE(engine.store->usage().misses, misses);
    }

    void aCaptureHasTheSameStatistics() {
        const QTemporaryDir folder;
        const Plan plan = unquantizedPlan(sample_);
        const Records expected = capture(plan, images_, {}, {}).records;
        const Capture made =
            capture(plan, images_, onDevice(), {.file = folder.filePath("run.h5").toStdString(), .keep = 1});
        QVERIFY(made.onCpu.empty());
        QVERIFY(made.records.tensors[sample_->inputs()[0]].statistics.bins ==
                expected.tensors[sample_->inputs()[0]].statistics.bins);
        for (const TensorId id : activationsOf(*sample_)) {
            const auto figures = [&](const Records& records) {
                const TensorRecord& record = records.tensors[id];
                std::vector<double> all{static_cast<double>(record.statistics.count), record.statistics.min,
                                        record.statistics.max, record.statistics.mean, record.statistics.deviation()};
                all.insert(all.end(), record.channels.max.begin(), record.channels.max.end());
                return Tensor::of(all);
            };
            VERIFY_EMPTY(mismatch(figures(made.records), figures(expected), 1e-4));
        }
    }

    void attentionIsOneStepUnlessItsInsideIsObserved() {
        for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16}) {
            Builder net(22);
            const auto real = [&](float value) { return net.constant(Tensor::scalar(value).to(type)); };
            const TensorId queries = net.input({2, 3, 5, 8}, type);
            const TensorId product = net.node("MatMul", {queries, net.input({2, 3, 8, 11}, type)});
            const TensorId scores =
                net.node("Add", {net.node("Div", {product, real(3)}), net.input({2, 1, 1, 11}, type)});
            const TensorId shares = net.node("Softmax", {scores});
            const TensorId guarded = net.node("Where", {net.node("IsNaN", {shares}), real(0), shares});
            const ModelPtr model = net.finish({net.node("MatMul", {guarded, net.input({2, 3, 11, 8}, type)})});
            Dice dice(1);
            Feed feed{dice.tensor({2, 3, 5, 8}), dice.tensor({2, 3, 8, 11}), dice.tensor({2, 1, 1, 11}),
                      dice.tensor({2, 3, 11, 8})};
            std::fill_n(feed[2].data<float>(), 13, -HUGE_VALF);  // all of the first row, and some of the second
            for (Tensor& input : feed) input = input.to(type);
            const Tensor expected = Session(*model, {}).run(feed)[0];
            for (const bool observes : {false, true}) {
                Session session(*model, onDevice(),
                                {.observed = observes ? std::vector{shares} : std::vector<TensorId>()});
                VERIFY_EMPTY(mismatch(session.run(feed, {}, listening_)[0], expected, 1e-5, 1e-6));
                QCOMPARE(session.profile().size() == 1 && session.profile()[0].kernel == "attention", !observes);
            }
        }
        VERIFY_EMPTY(joinText(warnings_));
    }

    void otherNodesRunOnTheCpu() {
        Builder net;
        const TensorId x = net.node("Relu", {net.input({3, 3})});
        const TensorId whole =
            net.node("Cast", {net.node("CumSum", {x, net.constant(Tensor::scalar<int64_t>(0))})}, {{"to", int64_t{7}}});
        const TensorId doubled = net.node("Cast", {net.node("Add", {whole, whole})}, {{"to", int64_t{1}}});
        const ModelPtr model = net.finish({net.node("Mul", {doubled, net.node("Det", {net.node("Exp", {x})})})});
        const Feed feed{Dice(1).tensor({3, 3})};
        QCOMPARE(operatorsOnCpu(*model, onDevice(), feed), "Cast, CumSum, Det");
        VERIFY_EMPTY(mismatch(Session(*model, onDevice()).run(feed, {}, listening_)[0],
                              Session(*model, {}).run(feed)[0], 1e-5, 1e-5));
        QCOMPARE(joinText(warnings_),
                 "the CPU computes the nodes that test has no kernel for, of these operators: Cast, CumSum, Det");
    }

    void aKernelThatDisagreesIsTurnedOff() {
        controls_->spoilsSoftmax = true;
        const Engine engine = onDevice();
        turnOffFaultyKernels(*engine.device, listening_);
        QCOMPARE(warnings_.size(), 1U);
        QVERIFY(warnings_[0].find("softmax") != std::string::npos);
        QCOMPARE(operatorsOnCpu(*transformer(), engine, transformerFeed()), "Concat, Shape, Softmax");
        VERIFY_EMPTY(mismatch(Session(*transformer(), engine).run(transformerFeed())[0],
                              Session(*transformer(), {}).run(transformerFeed())[0], 1e-4));
    }

    void runningOutOfMemoryNamesTheNodeAndTheNextRunWorks() {
        controls_->capacity = 600'000;
        Session session(*sample_, onDevice());
        VERIFY_ERROR(session.run({Dice(1).tensor({32, 1, 28, 28})}),
                     "/block1/expand/conv/Conv': test is out of memory");
        VERIFY_EMPTY(mismatch(session.run(images_.read(0))[0], Session(*sample_, {}).run(images_.read(0))[0], 1e-4));
    }

    void aConvolutionIsTurnedOffOnlyForTheTypeThatFails() {
        controls_->changeSums = [](const Tensor& sums, const device::LibraryConvolution& given) {
            return given.type == DType::Float16 ? scaled(sums, 1.001F) : sums;
        };
        const Engine engine = onDevice();
        turnOffFaultyKernels(*engine.device, listening_);
        QCOMPARE(warnings_.size(), 1U);
        QVERIFY(warnings_[0].find(formatted("turned off for {}", DType::Float16)) != std::string::npos);
        for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16})
            QCOMPARE(operatorsOnCpu(*convolution(type), engine, convolutionFeed(type)),
                     type == DType::Float16 ? "Conv" : "");
    }

    void twoRoundingsPassUnlessChannelsAreMultiplesOfEight() {
        controls_->changeSums = [](const Tensor& sums, const device::LibraryConvolution& given) {
            return given.epilogue.addsBias ? sums : sums.to(given.type);
        };
        const Examination examination = examineDevice(*makeTestDevice(controls_), listening_);
        VERIFY_EMPTY(joinText(warnings_));
        // The timed ones have 24 and 40 channels, but for the depthwise one.
        std::vector<std::string> failed;
        for (const KernelCheck& check : examination.timed)
            if (!check.problem.empty()) failed.push_back(check.name);
        QCOMPARE(joinText(failed, "; "),
                 "convolution, float16 (cudnn); unevenly padded convolution, float16 (cudnn); "
                 "convolution, bfloat16 (cudnn); unevenly padded convolution, bfloat16 (cudnn)");
    }

    void aGraphThatRoundsTwiceOrHidesNanGivesWayToThePlainConvolution() {
        for (const bool hidesNan : {false, true}) {
            controls_->changeSums = [hidesNan](const Tensor& sums, const device::LibraryConvolution& given) {
                if (!given.epilogue.addsBias) return sums;
                for (float& sum : sums.span<float>()) sum = std::isnan(sum) ? 0 : sum;
                return hidesNan ? sums : sums.to(given.type);
            };
            const std::shared_ptr<Device> device = makeTestDevice(controls_);
            turnOffFaultyKernels(*device, {});
            QCOMPARE(device->turnedOff(), Device::KernelSet({{DeviceKernel::ConvolutionGraph, DType::Float16},
                                                             {DeviceKernel::ConvolutionGraph, DType::BFloat16}}));
        }
    }

    void aBlockOfConvolutionsFusesAndRoundsAsTheCpuDoes() {
        for (const auto& [type, kernels] : {std::pair(DType::Float32, "cudnn, depthwise, cublaslt epilogue"),
                                            {DType::Float16, "cudnn graph, depthwise, cudnn graph, element-wise"}}) {
            Dice dice(4);
            Builder net(22);
            const auto weights = [&](const Shape& shape) { return net.constant(dice.tensor(shape).to(type)); };
            const TensorId x = net.node(
                "Relu", {net.node("Conv", {net.input({2, 8, 6, 6}, type), weights({16, 8, 1, 1}), weights({16})})});
            const TensorId y = net.node("Relu", {net.node("Conv", {x, weights({16, 1, 3, 3}), weights({16})},
                                                          {{"group", int64_t{16}}, {"pads", Shape{1, 1, 1, 1}}})});
            const ModelPtr model =
                net.finish({net.node("Add", {net.node("Conv", {y, weights({16, 16, 1, 1}), weights({16})}), x})});
            const Feed feed{dice.tensor({2, 8, 6, 6}).to(type)};
            Session session(*model, onDevice());
            Difference difference;
            difference.add(Session(*model, {}).run(feed)[0], session.run(feed, {}, listening_)[0]);
            QCOMPARE_GT(difference.sqnr(), 85);  // a second rounding in FP16 would leave 70
            std::vector<std::string> names;
            for (const StepProfile& step : session.profile()) names.push_back(step.kernel);
            QCOMPARE(joinText(names), kernels);
        }
        VERIFY_EMPTY(joinText(warnings_));
    }

    void productsOfTwoInt8ActivationsGoToTheLibrary() {
        const ModelPtr model = transformer();
        const Recipe recipe{.base = Precision::Int8};
        const Records records = calibrate(model, recipe, samplesFor(model), {});
        Session session(quantizeModel(model, recipe, &records, {}).model, onDevice());
        session.run(transformerFeed(), {}, listening_);
        QCOMPARE(std::ranges::count(session.profile(), "cublaslt int8", &StepProfile::kernel), 6);
        VERIFY_EMPTY(joinText(warnings_));
    }

    void anExaminationFindsWhatARunWouldTurnOff() {
        controls_->changeSums = [](const Tensor& sums, const device::LibraryConvolution& given) {
            return given.type == DType::BFloat16 && given.inChannels % 8 != 0 ? scaled(sums, 2) : sums;
        };
        const std::shared_ptr<Device> device = makeTestDevice(controls_);
        const Examination examination = examineDevice(*device, {});
        QVERIFY(std::ranges::all_of(examination.timed, &std::string::empty, &KernelCheck::problem));
        QVERIFY(!device->has(DeviceKernel::Convolution, DType::BFloat16));
        QVERIFY(std::ranges::equal(examination.atStart, turnOffFaultyKernels(*makeTestDevice(controls_), {}), {},
                                   &KernelCheck::problem, &KernelCheck::problem));
    }

    void anUploadsSourceMayChangeAtOnce() {
        using device::StagingRing;
        std::vector buffers(StagingRing::kBuffers, std::vector<std::byte>(StagingRing::kBufferBytes));
        std::vector<std::function<void()>> copies(StagingRing::kBuffers);  // each is made as late as can be
        int waits = 0;
        const auto acquire = [&](size_t i) {
            if (const auto copy = std::exchange(copies[i], {})) {
                copy();
                ++waits;
            }
            return buffers[i].data();
        };
        const auto send = [&](size_t i, const void* from, void* to, size_t bytes) {
            copies[i] = [=, earlier = copies[i]] {
                if (earlier) earlier();
                std::memcpy(to, from, bytes);
            };
        };
        // Once round the ring, and a little more.
        std::vector<int32_t> expected(StagingRing::kBuffers * StagingRing::kBufferBytes / sizeof(int32_t) + 103);
        std::iota(expected.begin(), expected.end(), 1);
        std::vector<int32_t> source = expected;
        std::vector<int32_t> arrived(expected.size());
        StagingRing ring;
        ring.upload(source.data(), arrived.data(), (source.size() - 100) * sizeof(int32_t), acquire, send);
        for (size_t i = source.size() - 100; i < source.size(); ++i)  // which share a buffer
            ring.upload(&source[i], &arrived[i], sizeof(int32_t), acquire, send);
        QCOMPARE(waits, 1);
        std::ranges::fill(source, 0);
        for (size_t i = 0; i < StagingRing::kBuffers; ++i) acquire(i);
        QVERIFY(arrived == expected);
    }

    void thePoolMakesRoomForKernelsAndLibraries() {
        const ModelPtr model = convolution(DType::Float16);
        const Feed feed = convolutionFeed(DType::Float16);
        const Tensor expected = Session(*model, onDevice()).run(feed)[0];
        for (const auto room :
             {&DeviceControls::roomToLaunch, &DeviceControls::roomToPrepare, &DeviceControls::roomToConvolve}) {
            *controls_ = {.capacity = 1 << 20};
            const Engine engine = onDevice();
            engine.device->allocate(3 << 18);  // which the pool then holds
            (*controls_).*room = 1 << 19;
            VERIFY_EMPTY(mismatch(Session(*model, engine).run(feed)[0], expected, 0));
            QCOMPARE_LT(controls_->allocated, size_t{1} << 18);
            (*controls_).*room = 1 << 21;
            VERIFY_ERROR(Session(*model, engine).run(feed),
                         "'Conv0': test is out of memory: a kernel could not be loaded");
        }
    }

    void aPreviewAgreesWithTheCpuAndLeavesNothingToIt() {
        for (const ModelPtr& model : {sample_, transformer()}) {
            const Samples samples = samplesFor(model);
            for (size_t i = 0; i < kPrecisionNames.size(); ++i) {
                const Recipe recipe{.base = static_cast<Precision>(i)};
                const Records records = calibrate(model, recipe, samples, {});
                const Plan plan = quantizeModel(model, recipe, &records, {});
                warnings_.clear();
                WhatIf(model, samples, onDevice()).score(plan, firstFeeds(samples.count), {}, listening_);
                VERIFY_EMPTY(joinText(warnings_));
            }
        }
    }

    void theCpuTakesOverAStepThatDiffersOnTheFirstFeed() {
        controls_->spoilsSoftmax = true;
        const Engine engine = onDevice();
        const ModelPtr model = transformer();
        Session session(*model, engine);
        const Tensor wanted = Session(*model, {}).run(transformerFeed()).front();
        for (int run = 0; run < 2; ++run)
            QCOMPARE(mismatch(session.run(transformerFeed(), {}, listening_).front(), wanted, 1e-4, 1e-4), "");
        QCOMPARE(warnings_.size(), 2U);
        QVERIFY(warnings_[0].ends_with("Softmax"));
        QVERIFY(warnings_[1].starts_with(
            "test and the CPU differ on the first feed: from the same inputs, the result of Softmax node"));
        // A preview, whose other steps are quantized, finds it by itself.
        warnings_.clear();
        const Recipe recipe{.base = Precision::Int8};
        const Records records = calibrate(model, recipe, samplesFor(model), {});
        ActivationCache cache;
        Session(quantizeModel(model, recipe, &records, {}).model, onDevice())
            .resume(transformerFeed(), {&cache}, listening_);
        QCOMPARE(warnings_.size(), 2U);
        QVERIFY(warnings_[1].find("the result of Softmax node") != std::string::npos);
    }

    void eachTypeIsComparedAtItsOwnPrecision() {
        // Errors of 1 in 1000 and 1 in 50 are 60 and 34 dB.
        for (const auto& [type, factor, words] : {std::tuple(DType::Float32, 1.0F, ""),
                                                  {DType::Float16, 1.0F, ""},
                                                  {DType::BFloat16, 1.001F, ""},
                                                  {DType::Float32, 1.001F, "dB from the CPU's, where 70 is"},
                                                  {DType::Float16, 1.02F, "where 60 is"},
                                                  {DType::BFloat16, 1.02F, "where 42 is"}}) {
            controls_->changeSums = [factor](const Tensor& sums, const device::LibraryConvolution& given) {
                return scaled(sums, factor).to(given.type);
            };
            warnings_.clear();
            Session(*convolution(type), onDevice()).run(convolutionFeed(type), {}, listening_);
            QCOMPARE(warnings_.size(), std::string_view(words).empty() ? 0U : 2U);
            QVERIFY(joinText(warnings_).find(words) != std::string::npos);
        }
    }

    void aFewValuesMayRoundToTheOtherLevel() {
        Builder net;
        const ModelPtr model = net.finish(
            {net.node("QuantizeLinear", {net.node("Exp", {net.input({1000})}), net.constant(Tensor::scalar(0.5F))})});
        const StepTolerance quantizing =
            toleranceOf(*model, {.subject = NodeId{1}, .nodes = {NodeId{0}, NodeId{1}}}, {}, false);
        const StepTolerance smooth = toleranceOf(*model, stepFor(*model, NodeId{0}), {}, false);
        const auto verdict = [](DType type, int count, float change, const StepTolerance& tolerance) {
            std::vector<float> values(1000, 100);
            const Tensor expected = Tensor::of(values).to(type);
            std::fill_n(values.begin(), count, 100 + change);
            return disagreement(expected, Tensor::of(values).to(type), tolerance);
        };
        QCOMPARE(verdict(DType::UInt8, 10, 1, quantizing), "");
        QCOMPARE(verdict(DType::UInt8, 11, 1, quantizing), "differs in 11 of 1000 values, by up to 1");
        QCOMPARE(verdict(DType::UInt8, 1, 2, quantizing), "differs in 1 of 1000 values, by up to 2");
        QCOMPARE(verdict(DType::UInt8, 1, 1, smooth), "has other values");
        QCOMPARE(verdict(DType::Float32, 10, 10, quantizing), "");
        QCOMPARE(verdict(DType::Float32, 20, 10, quantizing), "is only 40.0 dB from the CPU's, where 70 is expected");
        QCOMPARE(verdict(DType::Float32, 1, 10, smooth), "is only 50.0 dB from the CPU's, where 70 is expected");
        QCOMPARE(verdict(DType::Float32, 1, NAN, quantizing), "has NaN or infinities in other places");
    }

    void aStepIsComparedOnceForAllSessions() {
        const Engine engine = onDevice();
        const Feed feed = convolutionFeed(DType::Float32);
        const auto fetchedBySession = [&] {
            controls_->downloaded = 0;
            const size_t result = Session(*convolution(DType::Float32), engine).run(feed)[0].byteSize();
            return controls_->downloaded / result;
        };
        QCOMPARE(fetchedBySession(), 2U);
        QCOMPARE(fetchedBySession(), 1U);
        engine.device->comparisons() = {};
        QCOMPARE(fetchedBySession(), 2U);
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestPlacement)
#include "test_placement.moc"
