// The kernels that are generated for element-wise chains. The CPU's compiler makes them run on the test device, and
// NVRTC shows what a GPU would get. Also what a device remembers between commands.
#include <QProcess>
#include <QTemporaryDir>
#include <QTest>

#include "core/capture/capture.h"
#include "core/engine/device_cache.h"
#include "core/engine/devices.h"
#include "core/model/onnx_file.h"
#include "core/quant/pipeline.h"
#include "core/support/key.h"
#include "kernels/device/chain_kernels.h"
#include "tests/support/device_models.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"
#include "tests/support/test_device.h"

namespace ql::testing {

class TestGeneratedKernels : public QObject {
    Q_OBJECT

    const QString source_ = qgetenv("QUANTLENS_SOURCE");
    const QTemporaryDir folder_;
    std::set<std::string> sources_;
    std::vector<std::string> warnings_;
    const Progress listening_{.warned = [this](const std::string& sentence) { warnings_.push_back(sentence); }};

    Path root() const { return folder_.filePath(QTest::currentTestFunction()).toStdString(); }

    std::string compileForCpu(const std::string& source) {
        const std::string file = folder_.filePath(Key().with(source).hex().c_str()).toStdString();
        if (std::filesystem::exists(file + ".so")) return file + ".so";
        writeFile(file + ".cpp", source);
        require(QProcess::execute(qgetenv("QUANTLENS_CXX"), {"-std=c++20", "-shared", "-fPIC", "-I" + source_, "-o",
                                                             (file + ".so").c_str(), (file + ".cpp").c_str()}) == 0,
                "the source does not compile");
        return file + ".so";
    }

    /// It generates a kernel for every program, however small.
    std::shared_ptr<Device> generatingDevice() {
        std::shared_ptr<Device> device = makeTestDevice();
        device->chains().leastCount = 0;
        device->chains().compiler = [this](const std::string& source) {
            sources_.insert(source);
            return compileForCpu(source);
        };
        return device;
    }

private slots:
    void init() { warnings_.clear(); }

    void theyPassTheirChecks() {
        VERIFY_EMPTY(faultsOf(*generatingDevice(), 1));
        QCOMPARE_GE(sources_.size(), 6U);
    }

    void theyGiveTheInterpretersBitsUnderEveryRecipe() {
        const ModelPtr sample = loadModel(source_.toStdString() + "/resources/sample/model.onnx");
        const Engine generating{.device = generatingDevice()};
        for (const auto& [model, feed] :
             {std::pair(sample, Feed{Dice(1).tensor({1, 1, 28, 28})}), {transformer(), transformerFeed()}}) {
            const Samples samples{1, [&](size_t) { return feed; }, [](size_t) { return "a feed"; }};
            for (size_t i = 0; i < kPrecisionNames.size(); ++i) {
                const Recipe recipe{.base = static_cast<Precision>(i), .recovery = Recovery::None};
                const Records records = calibrate(model, recipe, samples, {});
                const Plan plan = quantizeModel(model, recipe, &records, {});
                VERIFY_EMPTY(mismatch(Session(plan.model, generating).run(feed)[0],
                                      Session(plan.model, {.device = makeTestDevice()}).run(feed)[0], 0));
            }
        }
        VERIFY_EMPTY(generating.device->chains().problem());
        VERIFY_EMPTY(generating.device->comparisons().difference);
    }

    /// Of all the sources that the tests above have met.
    void nvrtcGivesThemVectorsAndNoLocalMemory() {
        try {
            compilerModule();
        } catch (const Error& missing) {
            QSKIP(missing.what());
        }
        QCOMPARE_GT(sources_.size(), 20U);
        for (const std::string& source : sources_) {
            const device::CompilerModule::Output output = compilerModule().compile(source, 90);
            const auto has = [](const std::string& text, const char* part) { return text.find(part) != text.npos; };
            QVERIFY2(has(output.report, " 0 bytes stack frame, 0 bytes spill stores"), output.report.c_str());
            QVERIFY2(has(output.assembly, "st.global.v4") && !has(output.assembly, ".f64"), source.c_str());
            QVERIFY2(has(output.assembly, "ld.global.v4") || !has(source, "Access(0), 1>"), source.c_str());
        }
        for (const int architecture : {75, 120})
            QVERIFY(!compilerModule().compile(*sources_.begin(), architecture).binary.empty());
    }

    void aCompilerThatFailsGivesWayToTheInterpreter() {
        const Engine engine{.device = generatingDevice()};
        engine.device->chains().compiler = [](const std::string&) -> std::string {
            throw std::runtime_error("broken");
        };
        const Tensor expected = Session(*transformer(), {}).run(transformerFeed())[0];
        VERIFY_EMPTY(
            mismatch(Session(*transformer(), engine).run(transformerFeed(), {}, listening_)[0], expected, 1e-4));
        VERIFY_EMPTY(joinText(warnings_));
        const DeviceCache cache(root(), "a GPU");
        checkOnce(*engine.device, cache, listening_);
        QCOMPARE(joinText(warnings_),
                 "test failed its check of compiling a kernel: broken. Kernels of that kind are turned off, and slower "
                 "ones do their work");
        QVERIFY(!cache.failedChecks());  // the next command tries again
    }

    void aKernelThatIsWrongGivesWayToTheInterpreter() {
        const std::shared_ptr<Device> device = generatingDevice();
        device->chains().compiler = [this](const std::string& source) {
            const auto named = [](Fn fn) { return QString("Fn(%1)").arg(static_cast<int>(fn)); };
            return compileForCpu(QString(source.c_str()).replace(named(Fn::Erf), named(Fn::Tanh)).toStdString());
        };
        turnOffFaultyKernels(*device, listening_);
        QCOMPARE(device->turnedOff(), Device::KernelSet({{DeviceKernel::GeneratedChain, DType::Undefined}}));
    }

    void aBinaryIsCompiledOnceUnlessItsFileIsDamaged() {
        int compiled = 0;
        const auto binary = [&](const std::string& identity) {
            return DeviceCache(root(), identity).binaryOf("source", [&] { return std::to_string(++compiled); });
        };
        QCOMPARE(binary("a GPU"), "1");
        QCOMPARE(binary("a GPU"), "1");
        QCOMPARE(binary("another driver"), "2");
        for (const auto& entry : std::filesystem::recursive_directory_iterator(root()))
            if (entry.is_regular_file()) appendToFile(entry.path(), "x");
        QCOMPARE(binary("a GPU"), "3");
        QCOMPARE(DeviceCache("/dev/null/cache", "a GPU").binaryOf("source", [] { return "made"; }), "made");
    }

    void aSecondCommandRepeatsNoCheck() {
        std::vector<size_t> fetched;
        for (int command = 0; command < 2; ++command) {
            const auto controls = std::make_shared<DeviceControls>(DeviceControls{.spoilsSoftmax = true});
            const Engine engine{.device = makeTestDevice(controls)};
            checkOnce(*engine.device, DeviceCache(root(), "a GPU"), listening_);
            QCOMPARE(controls->allocations > 0, command == 0);
            QVERIFY(!engine.device->has(DeviceKernel::Softmax));
            Session session(*transformer(), engine);
            for (int run = 0; run < 2; ++run) {
                controls->downloaded = 0;
                session.run(transformerFeed());
                fetched.push_back(controls->downloaded);
            }
        }
        QCOMPARE(warnings_.size(), 2U);
        QCOMPARE(warnings_[1], warnings_[0]);
        QCOMPARE_GT(fetched[0], 2 * fetched[1]);
        QCOMPARE_LT(fetched[2], fetched[0] / 2);
    }

    void autoTakesTheFirstGpuThatPassesItsChecks() {
        const auto open = [](int index) {
            if (index == 0) throw std::runtime_error("it is too old");
            std::shared_ptr<Device> device = makeTestDevice();
            device->turnOff(index == 1 ? DeviceKernel::Softmax : DeviceKernel::GeneratedChain, DType::Undefined);
            return device;
        };
        QVERIFY(firstSoundDevice({{"old", "faulty", "sound"}}, open, listening_) != nullptr);
        QVERIFY(firstSoundDevice({{"old", "faulty"}}, open, listening_) == nullptr);
        QVERIFY(firstSoundDevice({{}, "no driver"}, open, listening_) == nullptr);
        QCOMPARE(joinText(warnings_, "; "),
                 "the device is test: sound; the device is the CPU: test failed its checks; the device is the CPU: no "
                 "driver");
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestGeneratedKernels)
#include "test_generated_kernels.moc"
