// Raw samples and a test set, in the real main window.
#include <QComboBox>
#include <QPushButton>
#include <QSpinBox>
#include <QTextBrowser>

#include "core/model/onnx_file.h"
#include "tests/app/window_driver.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"
#include "views/tables/rows_view.h"

namespace ql::testing {

class TestSamples : public WindowDriver {
    Q_OBJECT

    QString listed(const char* name) const { return find<QTextBrowser>(name)->toPlainText(); }

    void openTable() {
        answer(Qt::Key_O, Qt::ControlModifier, pathOf("model.onnx"));
        answer(Qt::Key_D, Qt::ControlModifier, pathOf("own.csv"));
        QTRY_VERIFY(listed("preview").contains("FP32: "));
    }
    void acceptAndQuantize() {
        QTest::keyClick(find("preprocessing"), Qt::Key_Return);
        settle();
        press(Qt::Key_2);
        settle();
        press(Qt::Key_Y, Qt::ControlModifier | Qt::ShiftModifier);
    }

private slots:
    /// The model says "second" where that column is the greater.
    void initTestCase() {
        Builder net;
        writeModel(*net.finish({net.node("MatMul",
                                         {net.input({1, 2}), net.constant(Tensor::of<float>({1, 0, 0, 1}, {2, 2}))})}),
                   nativePath(pathOf("model.onnx")));
        put("config.json", R"({"id2label": {"0": "<b>first", "1": "second"}})");
        std::string own = "a;b;label\n";
        std::string test = own + "9;0;second\n0;1;second\n";
        for (int row = 0; row < 40; ++row) own += formatted("{};1;{}\n", row, row > 0 ? "<b>first" : "second");
        for (int row = 0; row < 18; ++row) test += formatted("{};7;<b>first\n", row + 50);
        put("own.csv", own);
        put("test.csv", test);
    }

    void init() { start(); }

    void theDialogShowsSamplesWithTheirAnswers() {
        openTable();
        QVERIFY(textOf("caption").startsWith("40 samples, with labels"));
        QVERIFY(listed("preview").contains("a = 0, b = 1") && listed("preview").contains("FP32: <b>first 100%"));
        find<QLineEdit>("labelColumn")->setText("truth");
        QTRY_VERIFY(textOf("caption").contains("no column has the title 'truth'"));
        find<QLineEdit>("labelColumn")->setText("3");
        find<QSpinBox>("cap")->setValue(6);
        QTRY_VERIFY(listed("preview").contains("FP32: "));
        acceptAndQuantize();
        QCOMPARE(snapshot().feeds, 6U);
        QCOMPARE(snapshot().recipe.data.labelColumn, "3");
        QVERIFY(textOf("accuracySummary").startsWith("On 6 samples (own.csv, not a test set)"));
    }

    void labelsAtChanceAreAFindingBeforeAnythingIsQuantized() {
        std::string rows = "a,b,label\n";
        for (int row = 0; row < 20; ++row) rows += formatted("{},30,{}\n", row, row % 2);
        put("chance.csv", rows);
        document().open(pathOf("model.onnx"), pathOf("chance.csv"));
        settle();
        QCOMPARE(snapshot().findings().at(0).kind, "near-chance");
    }

    void accuracyForgetsTheLastModel() {
        openTable();
        acceptAndQuantize();
        QVERIFY(listed("worstSamples").contains("Recipe: "));
        document().open(sample_ + "model.onnx");
        settle();
        QCOMPARE(find<RowsView>("estimates")->model()->rowCount(), 0);
        QVERIFY(!listed("worstSamples").contains("Recipe: "));
    }

    void aTestSetJudgesAndIsKeptInTheRecipe() {
        openTable();
        acceptAndQuantize();
        document().chooseTestSet(pathOf("test.csv"));
        settle();
        QVERIFY(figures().contains("test set: top-1 accuracy 95.00%"));
        QVERIFY(find<RowsView>("estimates")->rows().csv().find("top-1 accuracy,95.00%,95.00%") != std::string::npos);
        QVERIFY(listed("worstSamples").contains("Recipe: "));
        QVERIFY(snapshot().findings().at(0).sentence.starts_with("1 test sample is among"));

        document().chooseTestSet(pathOf("missing.csv"));
        settle();
        QVERIFY(textOf("message").contains("missing.csv") && snapshot().currentEvaluation()->isOfTestSet);
        answer([&] { push("saveAccuracy"); }, pathOf("report.html"));
        QVERIFY(readFile(nativePath(pathOf("report.html"))).find("20 test samples (test.csv)") != std::string::npos);

        emit find<QComboBox>("measure")->activated(static_cast<int>(Measure::Cosine));
        answer(Qt::Key_S, Qt::ControlModifier, pathOf("recipe.json"));
        start();
        document().open(pathOf("recipe.json"));
        settle();
        QVERIFY(snapshot().currentEvaluation() != nullptr && snapshot().currentEvaluation()->isOfTestSet);
        QCOMPARE(snapshot().currentEvaluation()->estimates.at(0).name, "cosine");
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestSamples)
#include "test_samples.moc"
