#include <QTemporaryDir>
#include <QTest>
#include <set>
#include <thread>

#include "core/support/files.h"
#include "kernels/error.h"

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
