// The user's Python code in the window.
#include <QComboBox>
#include <QDialog>
#include <QLineEdit>
#include <QSignalSpy>

#include "tests/app/window_driver.h"

namespace ql::testing {

class TestPythonCode : public WindowDriver {
    Q_OBJECT

    void openRecipeWithCode() {
        start();
        QFile::remove(pathOf("ran"));
        put("recipe.json", formatted(R"({{"format_version": 3, "model": "{}model.onnx", "precision": "int8",
                                          "samples": "mine.py:feeds", "metric": "mine.py:right"}})",
                                     sample_.toStdString()));
        document().open(pathOf("recipe.json"));
        settle();
    }

private slots:
    void initTestCase() {
        put("mine.py", formatted(R"(
import pathlib
import numpy as np
pathlib.Path(__file__).with_name("ran").touch()
feeds = {{"image": np.load("{0}images.npz")["image"][:16], "label": np.load("{0}labels.npy")[:16]}}
def right(outputs, index, feed):
    return outputs["logits"].argmax() == feed["label"][0]
def failing(outputs, index):
    raise KeyError("mine")
)",
                                 sample_.toStdString()));
    }

    void aRecipesCodeDoesNotRunUnlessTheUserAgrees() {
        openRecipeWithCode();
        auto* dialog = find<QDialog>("pythonCode");
        QCOMPARE(dialog->findChild<QLineEdit*>("metricCode")->text(), pathOf("mine.py:right"));
        QTest::keyClick(dialog, Qt::Key_Return);  // declining is the default
        settle();
        document().chooseSamples(sample_ + "images.npz");
        settle();
        QVERIFY(snapshot().score && !snapshot().score->custom);
        QVERIFY(!QFile::exists(pathOf("ran")));
    }

    void theMetricLeadsInEveryPanel() {
        openRecipeWithCode();
        QVERIFY(!QFile::exists(pathOf("ran")));
        find<QDialog>("pythonCode")->accept();
        settle();
        QCOMPARE(snapshot().feeds, 16);
        QVERIFY(document().undoStack().isClean());
        QVERIFY(figures().startsWith("your metric 0."));
        QCOMPARE(snapshot().evaluation->estimates.at(0).name, "custom");
        QVERIFY(snapshot().history->isByUserMetric(snapshot().basis()));
        document().rankSensitivity(Precision::Int8);
        settle();
        QVERIFY(snapshot().sensitivity->ranked.at(0).score.custom);
        press(Qt::Key_T, kCtrlShift);
        settle();
        QCOMPARE(find<QComboBox>("goal")->currentText(), "Your metric drops at most");
        push("tune");
        settle();
        QVERIFY(snapshot().tuning->options.goal.isOfUserMetric && snapshot().tuning->best);

        QVERIFY(document().saveRecipe(pathOf("saved.json")));
        QVERIFY(contentOf("saved.json").find(R"("metric": "mine.py:right")") != std::string::npos);
        document().open(pathOf("saved.json"));
        settle();
        QVERIFY(snapshot().history->isByUserMetric(snapshot().basis()));
    }

    void aFaultInTheCodeIsShownAndAnotherMetricCanBeChosen() {
        start();
        document().open(sample_ + "model.onnx", pathOf("mine.py:feeds"));
        settle();
        document().setFormat(Precision::Fp16);
        settle();
        const QSignalSpy failures(&document(), &Document::failed);
        document().useCode(
            {.metric = nativePath(pathOf("mine.py:failing")), .samples = snapshot().recipe.data.samples});
        settle();
        QVERIFY(failures.at(0).at(0).toString().contains("KeyError: 'mine'"));
        document().useCode({.metric = nativePath(pathOf("mine.py:right")), .samples = snapshot().recipe.data.samples});
        settle();
        QVERIFY(snapshot().score->custom);
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestPythonCode)
#include "test_python_code.moc"
