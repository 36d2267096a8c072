// The command line and the window, given one recipe, must write the same file and report the same figures.
#include <QComboBox>
#include <QDialog>
#include <QProcess>
#include <QSignalSpy>
#include <random>

#include <QTreeWidget>
#include "core/model/onnx_file.h"
#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"
#include "tests/app/window_driver.h"
#include "tests/support/text_model.h"

namespace ql::testing {

class TestFronts : public WindowDriver {
    Q_OBJECT

    Json runCommand(const QStringList& words) const {
        QProcess process;
        process.start(qEnvironmentVariable("QUANTLENS_CLI"), words + QStringList{"--json"});
        process.waitForFinished(-1);
        return Json::parse(process.readAllStandardOutput().toStdString());
    }

    /// Writes recipe.json, and opens it in the window.
    void openRecipe(const QString& model, const QString& samples, const Json& choices) {
        Json recipe{{"format_version", 3},
                    {"model", model.toStdString()},
                    {"samples", samples.toStdString()},
                    {"max_samples", 24}};
        recipe.update(choices);
        put("recipe.json", recipe.dump());
        document().open(pathOf("recipe.json"), samples);
        settle();
    }

private slots:
    void initTestCase() {
        QVERIFY(QDir().mkpath(pathOf("text")));
        writeModel(*smallTextModel(false), nativePath(pathOf("text/model.onnx")));
        put("text/tokenizer.json", smallTokenizer());
        std::mt19937 dice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run must see the same text
        std::string lines;
        for (int word = 1; word <= 24 * 40; ++word)
            lines += formatted("w{}{}", dice() % kTextWords, word % 40 == 0 ? '\n' : ' ');
        put("text/lines.txt", lines);
        start();
    }

    void oneRecipeGivesTheSameBytesAndFigures_data() {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("samples");
        QTest::addColumn<QString>("precision");
        for (const std::string_view name : kPrecisionNames) {
            QTest::addRow("pictures in %s", qPrintable(qt(name)))
                << sample_ + "model.onnx" << sample_ + "images.npz" << qt(name);
            QTest::addRow("text in %s", qPrintable(qt(name)))
                << pathOf("text/model.onnx") << pathOf("text/lines.txt") << qt(name);
        }
    }

    void oneRecipeGivesTheSameBytesAndFigures() {
        QFETCH(QString, model);
        QFETCH(QString, samples);
        QFETCH(QString, precision);
        openRecipe(model, samples, {{"precision", precision.toStdString()}});
        Json window;
        const auto listener =
            connect(&document(), &Document::exported, [&](const Exported& result) { window = reportOf(result).json; });
        document().exportModel(pathOf("window.onnx"));
        settle();
        disconnect(listener);

        const QStringList words{"export",      model,      "--data",
                                samples,       "--recipe", pathOf("recipe.json"),
                                "--overwrite", "-o",       pathOf("command.onnx")};
        const Json command = runCommand(words);
        QVERIFY2(window.contains("bytes") && command.contains("bytes"), command.dump().c_str());
        QVERIFY(contentOf("window.onnx") == contentOf("command.onnx"));
        for (const auto& [key, value] : window.items()) QCOMPARE(command.value(key, Json()).dump(), value.dump());
        if (precision == "fp32") return;

        // The figures that the window shows before any export.
        Report shown{.json = scoreJson(*snapshot().score)};
        reportEvaluation(*snapshot().evaluation, "recipe", shown);
        shown.json.erase("findings");
        const Json measured = runCommand(words + QStringList{"--measure"});
        for (const auto& [key, value] : shown.json.items()) QCOMPARE(measured.value(key, Json()).dump(), value.dump());
    }

    void bothRefuseARecipeThatChangesNothing() {
        const QString model = sample_ + "model.onnx";
        openRecipe(
            model, sample_ + "images.npz",
            {{"rules", {{{"op", "Relu"}, {"precision", "fp32"}}, {{"op", "GlobalAveragePool"}, {"precision", "w8"}}}}});
        const QSignalSpy failures(&document(), &Document::failed);
        document().exportModel(pathOf("idle.onnx"));
        settle();
        const Json command =
            runCommand({"export", model, "--recipe", pathOf("recipe.json"), "-o", pathOf("idle.onnx")});
        QCOMPARE(failures.size(), 1);
        QVERIFY(failures[0][0].toString().startsWith("no node was quantized"));
        QCOMPARE(failures[0][0].toString(), qt(command["error"].get<std::string>()));
        QVERIFY(!QFile::exists(pathOf("idle.onnx")));
    }

    void theWindowNeverWritesOverTheTokenizer() {
        openRecipe(pathOf("text/model.onnx"), pathOf("text/lines.txt"),
                   {{"precision", "w8"}, {"tokenizer", "text/tokenizer.json"}});
        const QSignalSpy failures(&document(), &Document::failed);
        document().exportModel(pathOf("text/tokenizer.json"));
        settle();
        QCOMPARE(failures.size(), 1);
        QCOMPARE(contentOf("text/tokenizer.json"), smallTokenizer());
    }

    void theTaskIsShownAndCanBeCorrected() {
        openRecipe(pathOf("text/model.onnx"), pathOf("text/lines.txt"), {{"precision", "w8"}});
        QCOMPARE(snapshot().evaluation->measure, Measure::Tokens);
        press(Qt::Key_K, kCtrlShift);
        settle();
        auto* dialog = find<QDialog>("task");
        const auto* rows = dialog->findChild<QTreeWidget*>("taskSettings");
        QVERIFY(rows->findItems("tokenizer", Qt::MatchExactly).at(0)->text(3).startsWith("side file"));
        const std::string logits = snapshot().model()[snapshot().model().outputs()[0]].name;
        dialog->findChild<QComboBox*>(qt("role of " + logits))->setCurrentText("other");
        dialog->findChild<QLineEdit*>("max_tokens")->setText("many");
        QVERIFY(textOf("problem").contains("whole number"));
        dialog->findChild<QLineEdit*>("max_tokens")->setText("8");
        dialog->accept();
        settle();
        QVERIFY(snapshot().recipe.task.roles.at(logits) == Role::Other && snapshot().recipe.base == Precision::W8);
        QCOMPARE(document().project().samples->read(0)[0].dim(1), 8);
        QCOMPARE(snapshot().evaluation->measure, Measure::Cosine);
        QVERIFY(document().saveRecipe(pathOf("corrected.json")));
        QVERIFY(loadRecipe(nativePath(pathOf("corrected.json"))).task == snapshot().recipe.task);
    }

    void aLayerGetsItsOwnFormatFromTheDialog() {
        openRecipe(pathOf("text/model.onnx"), pathOf("text/lines.txt"), {{"precision", "w8"}});
        const NodeId layer = nodeOf("MatMul");
        document().select(Selection::of({layer}, *snapshot().open));
        push("moreFormats");
        auto* dialog = find<QDialog>("format");
        dialog->findChild<QComboBox*>("precision")->setCurrentText("W4");
        dialog->findChild<QComboBox*>("block")->setCurrentIndex(1);
        dialog->findChild<QComboBox*>("symmetry")->setCurrentIndex(1);
        dialog->accept();
        settle();
        QCOMPARE(snapshot().recipe.rules.at(0).format.text(), "w4:block16:symmetric");
        const BlockMatrix& matrix = snapshot().plan()->weights.at(layer).blocks.matrix;
        QVERIFY(matrix.bits == 4 && matrix.block == 16 && !matrix.zeros.valid());
        QVERIFY(textOf("inspectorNote").contains("W4, blocks of 16, symmetric"));
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestFronts)
#include "test_fronts.moc"
