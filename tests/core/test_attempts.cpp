#include <QTemporaryDir>
#include <QTest>

#include "core/analysis/attempts_file.h"
#include "core/analysis/attempts_report.h"
#include "core/samples/mix.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

Attempt attemptOf(Precision base, double decibels, uint64_t bytes, const std::string& basis = "a") {
    return {.recipe = {base}, .basis = basis, .quality = Quality{decibels}, .bytes = bytes};
}

Samples numbered(size_t count, const std::string& prefix) {
    return {.count = count, .describe = [prefix](size_t index) { return formatted("{}{}", prefix, index); }};
}

}  // namespace

class TestAttempts : public QObject {
    Q_OBJECT

private slots:
    void theFrontierHasWhatNothingBeatsOnTheSameSamples() {
        const History history{{attemptOf(Precision::Fp16, 60, 200), attemptOf(Precision::Int8, 30, 100),
                               attemptOf(Precision::W8, 40, 100), attemptOf(Precision::W4, 20, 50),
                               attemptOf(Precision::Fp8, -HUGE_VAL, 10), attemptOf(Precision::Bf16, 99, 1, "b")}};
        QCOMPARE(history.frontier(Cost::Size, "a"), (std::vector{3, 2, 0}));
        QVERIFY(history.frontier(Cost::Measured, "a").empty());
    }

    void measuringAgainKeepsTheNameAndWhatStillHolds() {
        History history;
        const Recipe first{Precision::Int8};
        history.record(attemptOf(Precision::Int8, 30, 100));
        Attempt timed = attemptOf(Precision::W8, 36.5, 90);
        std::tie(timed.name, timed.timing) = std::pair("mine", Timing{Runtime::OpenVino, 2, 4});
        QCOMPARE(history.record(timed, &first), 1);
        QCOMPARE(history.gainOf(1), "+6.5 dB");
        QCOMPARE(history.record(attemptOf(Precision::W8, 36.5, 95)), 1);
        QVERIFY(history.attempts[1].name == "mine" && history.attempts[1].timing && history.attempts[1].bytes == 90);
        history.record(attemptOf(Precision::W8, 12, 95, "b"));
        QVERIFY(history.attempts[1].name == "mine" && !history.attempts[1].timing);
        QCOMPARE(history.gainOf(1), "");
    }

    void aHistoryIsKeptWithItsRecipe() {
        const QTemporaryDir folder;
        const Path path = folder.filePath("recipe.json").toStdString();
        History history{{attemptOf(Precision::Int8, HUGE_VAL, 5'000'000'000), attemptOf(Precision::W4, 20, 50)}};
        Attempt& second = history.attempts[1];
        std::tie(second.name, second.parent, second.unseen) = std::tuple("\"<b>", 0, Quality{10, true, 0.75});
        second.timing = {Runtime::OpenVino, 2, 4};
        second.recipe.rules = {{Rule::By::Node, "head", Precision::W8}};
        saveRecipe({Precision::W8}, history, path);
        QVERIFY(loadRecipe(path) == Recipe{Precision::W8});
        QVERIFY(historyRows(loadHistory(path), "a") == historyRows(history, "a"));
        QCOMPARE(loadHistory(path).attempts[1].parent, 0);
        QVERIFY(historyPage(history, "a", "<i>.onnx", "").find("<b>") == std::string::npos);

        writeFile(path, R"({"format_version": 2, "attempts": [{"from": 1, "recipe": {"format_version": 2}}]})");
        QVERIFY(
            errorOf([&] { loadHistory(path); }).ends_with("attempt 1: \"from\": it must number an earlier attempt"));
    }

    void changesAreSaidBriefly() {
        Recipe after{Precision::Int8,
                     {{Rule::By::Node, "a", Precision::Fp32},
                      {Rule::By::Node, "b", Precision::Fp32},
                      {Rule::By::Node, "c", Precision::Fp16}}};
        after.calibration.method = Method::MinMax;
        after.ranges["x"] = {-1, 2};
        after.data.samples = "elsewhere";
        const Naming naming = [](const std::string& label) { return "layer." + label; };
        QCOMPARE(changeText(changesBetween({}, after, naming)),
                 "INT8, minmax ranges, layer.c in FP16, 2 layers in FP32, range of layer.x set");
        QVERIFY(changesBetween(after, after.withFilesOf({})).empty());
    }

    void twoSetsAreSpreadThroughEachOther() {
        const Samples both = mixed(numbered(4, "a"), numbered(2, "b"));
        std::vector<std::string> order(both.count);
        for (size_t index = 0; index < both.count; ++index) order[index] = both.describe(index);
        QCOMPARE(joinText(order), "a0, a1, b0, a2, a3, b1");
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestAttempts)
#include "test_attempts.moc"
