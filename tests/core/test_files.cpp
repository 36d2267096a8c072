#include <QTemporaryDir>
#include <QTest>
#include <set>
#include <thread>

#include "core/model/staged_model.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"

using namespace ql;
namespace fs = std::filesystem;

class TestFiles : public QObject {
    Q_OBJECT

    std::optional<QTemporaryDir> temporary_;
    Path folder_;

    using Names = std::set<std::string>;
    Names names() const {
        Names found;
        for (const auto& entry : fs::directory_iterator(folder_)) found.insert(entry.path().filename().string());
        return found;
    }

    /// A model with one weight of 4 KB, all of this value.
    static ModelPtr modelOf(float value) {
        testing::Builder net;
        const TensorId weight = net.constant(Tensor::of(std::vector<float>(1024, value)));
        return net.finish({net.node("Add", {net.input({1024}), weight})});
    }

    static void save(const Path& path, float value, uint64_t embeddedLimit = 0, const Model& source = {}) {
        StagedModel output(path, source, embeddedLimit);
        output.write(*modelOf(value));
        output.commit();
    }

    float weightIn(const Path& name) const {
        const ModelPtr model = loadModel(folder_ / name);
        return model->weightOf((*model)[kMainGraph].initializers.at(0))->value().data<float>()[0];
    }

private slots:
    void init() { folder_ = temporary_.emplace().path().toStdString(); }

    void nothingRemainsWithoutACommit() {
        writeFile(folder_ / "out", "earlier");
        {
            const StagedOutput output(folder_ / "out");
            appendToFile(output.path(), "later");
        }
        QCOMPARE(readFile(folder_ / "out"), "earlier");
        QCOMPARE(names(), Names{"out"});
    }

    void aKilledWritersFilesAreRemovedAndNotPublished() {
        fs::create_directory(folder_ / ".quantlens-0");
        appendToFile(folder_ / ".quantlens-0/out", "half");
        appendToFile(folder_ / ".quantlens-0/out.data", "half");
        writeFile(folder_ / "out", "whole");
        QCOMPARE(readFile(folder_ / "out"), "whole");
        QCOMPARE(names(), Names{"out"});
    }

    void aLinkInTheStagesPlaceIsNotFollowed() {
        fs::create_directory(folder_ / "kept");
        appendToFile(folder_ / "kept/file", "kept");
        fs::create_directory_symlink("kept", folder_ / ".quantlens-0");
        writeFile(folder_ / "out", "whole");
        QCOMPARE(readFile(folder_ / "kept/file"), "kept");
        QCOMPARE(readFile(folder_ / "out"), "whole");
    }

    void aLiveWriterKeepsItsStage() {
        StagedOutput first(folder_ / "out");
        appendToFile(first.path(), "first");
        writeFile(folder_ / "out", "second");
        first.commit();
        QCOMPARE(readFile(folder_ / "out"), "first");
    }

    void aFileIsNotWrittenUnderAFoldersName() {
        for (const char* name : {"new/", "new/.", "."}) VERIFY_ERROR(writeFile(folder_ / name, "x"), "is a folder");
        QCOMPARE(names(), Names{});
    }

    void aCompanionReplacesNothing() {
        writeFile(folder_ / "out", "earlier");
        StagedOutput output(folder_ / "out");
        appendToFile(output.path(), "later");
        appendToFile(output.path().string() + ".data", "later data");
        writeFile(folder_ / "out.data", "another's");
        VERIFY_ERROR(output.commit(), "out.data");
        QCOMPARE(readFile(folder_ / "out"), "earlier");
        QCOMPARE(readFile(folder_ / "out.data"), "another's");
    }

    void aModelsNewDataTakesANewName() {
        const Path relative = fs::proximate(folder_ / "out.onnx");
        save(relative, 1);
        QCOMPARE(names(), (Names{"out.onnx", "out.onnx.data"}));
        save(relative, 2);
        QCOMPARE(names(), (Names{"out.onnx", "out.onnx.1.data"}));
        QCOMPARE(weightIn("out.onnx"), 2);
        save(relative, 3, kMostEmbeddedBytes);
        QCOMPARE(names(), Names{"out.onnx"});
        QCOMPARE(weightIn("out.onnx"), 3);
    }

    void newDataDoesNotStandInForMissingData() {
        save(folder_ / "out.onnx", 1);
        fs::remove(folder_ / "out.onnx.data");
        save(folder_ / "out.onnx", 2);
        QCOMPARE(names(), (Names{"out.onnx", "out.onnx.1.data"}));
    }

    void dataThatTheReplacedModelDidNotReferToStays() {
        writeFile(folder_ / "out.onnx.data", "notes");
        for (const float value : {1.0F, 2.0F}) save(folder_ / "out.onnx", value);
        QCOMPARE(names(), (Names{"out.onnx", "out.onnx.data", "out.onnx.2.data"}));
        QCOMPARE(readFile(folder_ / "out.onnx.data"), "notes");
    }

    void dataThatACopyOrTheSourceNeedsStays() {
        for (const char* copy : {"copy.onnx", "source"}) {
            init();
            save(folder_ / "out.onnx", 1);
            fs::copy_file(folder_ / "out.onnx", folder_ / copy);
            save(folder_ / "out.onnx", 2, 0, copy == std::string("source") ? *loadModel(folder_ / copy) : Model());
            QCOMPARE(weightIn(copy), 1);
            QCOMPARE(weightIn("out.onnx"), 2);
        }
    }

    void externalDataIsNotLeftBehindALink() {
        fs::create_directory(folder_ / "far");
        save(folder_ / "far/out.onnx", 1, kMostEmbeddedBytes);
        fs::create_symlink("far/out.onnx", folder_ / "link.onnx");
        VERIFY_ERROR(save(folder_ / "link.onnx", 2), "a link into another folder");
        QCOMPARE(weightIn("link.onnx"), 1);
    }

    void writersInOneFolderNeverMix() {
        std::atomic<int> faults = 0;
        const auto write = [&](const std::string& name) {
            for (int round = 0; round < 200; ++round) try {
                    const std::string bytes = name + std::to_string(round);
                    writeFile(folder_ / name, bytes);
                    if (readFile(folder_ / name) != bytes) ++faults;
                } catch (const Error&) {
                    ++faults;
                }
        };
        {
            const std::jthread a(write, "a"), b(write, "b"), c(write, "c");
        }
        QCOMPARE(faults.load(), 0);
        QCOMPARE(names(), (Names{"a", "b", "c"}));
    }
};

QTEST_GUILESS_MAIN(TestFiles)
#include "test_files.moc"
