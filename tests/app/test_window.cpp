// Drives the real main window with clicks and keys. tests/cli judges the files that it leaves.
#include <QMenu>
#include <QTableView>
#include <QTreeWidget>

#include "core/engine/devices.h"
#include "core/model/onnx_file.h"
#include "tests/app/window_driver.h"
#include "tests/support/builder.h"

namespace ql::testing {

class TestWindow : public WindowDriver {
    Q_OBJECT

    const QDir files_{qEnvironmentVariable("QUANTLENS_WINDOW_FILES")};

    void trySample() {
        QTest::mouseClick(find("trySample"), Qt::LeftButton);
        settle();
    }

private slots:
    void initTestCase() {
        QVERIFY(files_.dirName() == "window-files" && QDir(files_).removeRecursively() && QDir().mkpath(files_.path()));
    }

    void init() { start(); }
    void cleanup() { window_.reset(); }

    void theWholeJob() {
        answer(Qt::Key_O, Qt::ControlModifier, sample_ + "model.onnx");
        answer(Qt::Key_D, Qt::ControlModifier, sample_ + "images.npz");
        click(nodeOf("Conv"));
        QCOMPARE(textOf("inspectorTitle"), "Conv");
        QVERIFY(textOf("histogramHint").startsWith("Run"));

        press(Qt::Key_R, Qt::ControlModifier);
        settle();
        QVERIFY(textOf("verdict").contains("ran on 256 samples"));
        QCOMPARE(curvesShown(), 1);

        click(nodeOf("Conv", 1), Qt::ControlModifier);
        push("showLayers");
        QCOMPARE(find<QTableView>("layers")->selectionModel()->selectedRows().size(), 2);
        press(Qt::Key_4);
        settle();
        QCOMPARE(snapshot().decisionOf(nodeOf("Conv", 1)).precision, Precision::Int8);
        QCOMPARE(snapshot().decisionOf(nodeOf("Conv", 2)).precision, Precision::Fp32);
        QCOMPARE(curvesShown(), 2);
        QVERIFY(textOf("rangeCost").startsWith("INT8 clips"));
        const QString shown = figures();
        QVERIFY2(shown.startsWith("output ") && shown.contains("on 256 samples"), qPrintable(shown));

        press(Qt::Key_Z, Qt::ControlModifier);
        settle();
        QCOMPARE(curvesShown(), 1);
        QVERIFY(textOf("verdict").startsWith("FP32"));
        press(Qt::Key_Y, Qt::ControlModifier);
        settle();
        QCOMPARE(figures(), shown);

        answer(Qt::Key_E, Qt::ControlModifier, files_.filePath("export.onnx"));
        QVERIFY(textOf("message").startsWith("Exported"));
        find("verification")->close();
        answer(Qt::Key_H, Qt::ControlModifier | Qt::ShiftModifier, files_.filePath("capture.h5"));
        answer(Qt::Key_S, Qt::ControlModifier, files_.filePath("recipe.json"));
        QVERIFY(!window_->isWindowModified());
        writeFile(nativePath(files_.filePath("figures.txt")), shown.toStdString());

        start();
        answer(Qt::Key_O, Qt::ControlModifier, files_.filePath("recipe.json"));
        QCOMPARE(figures(), shown);
    }

    void theSampleIsOneClickFromAHistogram() {
        trySample();
        QCOMPARE(curvesShown(), 1);
    }

    void weightsPlotWithoutARun() {
        answer(Qt::Key_O, Qt::ControlModifier, sample_ + "model.onnx");
        click(nodeOf("Conv"));
        auto* properties = find<QTreeWidget>("properties");
        QTest::mouseClick(properties->viewport(), Qt::LeftButton, {},
                          properties->visualItemRect(properties->findItems("  W", Qt::MatchExactly).at(0)).center());
        settle();
        QCOMPARE(curvesShown(), 1);
        const auto weights =
            snapshot().model().weightOf(snapshot().model()[nodeOf("Conv")].input(1))->value().values<float>();
        QVERIFY(textOf("statistics").contains(QString::number(std::ranges::max(weights), 'g', 4)));
    }

    void draggingARangeIsAnUndoableEdit() {
        document().open(sample_ + "model.onnx", sample_ + "images.npz");
        settle();
        press(Qt::Key_4);
        settle();
        const TensorId tensor = document().selection().tensor;
        const double high = snapshot().plan()->quantizers.at(tensor).span().high;
        auto* plot = find<QwtPlot>("histogram");
        const auto at = [&](double value) {
            return QPoint(static_cast<int>(plot->canvasMap(QwtAxis::XBottom).transform(value)), 80);
        };
        QTest::mousePress(plot->canvas(), Qt::LeftButton, {}, at(high));
        QTest::mouseMove(plot->canvas(), at(high / 2));
        QTest::mouseRelease(plot->canvas(), Qt::LeftButton, {}, at(high / 2));
        settle();
        QCOMPARE_LT(std::abs(snapshot().plan()->quantizers.at(tensor).span().high / high - 0.5), 0.02);
        press(Qt::Key_Z, Qt::ControlModifier);
        settle();
        QCOMPARE(snapshot().plan()->quantizers.at(tensor).span().high, high);
    }

    void theNewestEditWins() {
        trySample();
        for (const Qt::Key key : {Qt::Key_4, Qt::Key_2, Qt::Key_5, Qt::Key_3}) press(key);
        settle();
        const QString hurried = figures();
        for (const Qt::Key key : {Qt::Key_1, Qt::Key_3}) {
            press(key);
            settle();
        }
        QCOMPARE(figures(), hurried);
    }

    void cancelKeepsTheFeedsThatAreDone() {
        document().open(sample_ + "model.onnx", "random:100000000");
        int done = 0;
        connect(&document().jobs(), &Jobs::progressed, window_.get(),
                [&](const QString&, int count) { done = std::max(done, count); });
        QTRY_VERIFY_WITH_TIMEOUT(done > 0, 60000);
        QTest::mouseClick(find("cancel"), Qt::LeftButton);
        settle();
        QVERIFY(textOf("message").contains("cancelled"));
        QCOMPARE_GE(snapshot().records()->feeds, done);
        window_.reset();  // before `done` goes
    }

    void badFilesLeaveTheWindowUsable() {
        trySample();
        const std::string whole = readFile(nativePath(sample_ + "model.onnx"));
        for (const auto& [bytes, cause] : {std::pair<std::string, QString>("", "empty"),
                                           {whole.substr(0, 5000), "truncated"},
                                           {"plain text", "not an ONNX model"}}) {
            writeFile(nativePath(home_.filePath("bad.onnx")), bytes);
            answer(Qt::Key_O, Qt::ControlModifier, home_.filePath("bad.onnx"));
            QVERIFY2(textOf("message").contains("bad.onnx") && textOf("message").contains(cause),
                     qPrintable(textOf("message")));
        }
        answer(Qt::Key_D, Qt::ControlModifier, sample_ + "labels.npy");
        QVERIFY(textOf("message").contains("input 'image' takes"));
        answer(Qt::Key_E, Qt::ControlModifier, home_.filePath("missing/out.onnx"));
        QVERIFY(textOf("message").contains("cannot write"));
        QCOMPARE(curvesShown(), 1);
    }

    void theDeviceMenuListsGpusOrSaysWhatIsMissing() {
        trySample();
        auto* menu = find<QMenu>("devices");
        menu->popup({});
        settle();
        const Gpus gpus = findGpus();
        QVERIFY(menu->actions().last()->text().endsWith(
            qt(gpus.descriptions.empty() ? gpus.problem : gpus.descriptions.back())));
        menu->hide();
        document().chooseDevice("cuda:99");
        settle();
        QVERIFY(textOf("message").contains("there is no GPU for cuda:99"));
        QCOMPARE(document().deviceName(), "cpu");
    }

    void anUnknownOperatorStillDraws() {
        Builder net;
        const ModelPtr model =
            net.finish({net.node("Relu", {net.node("<b>Odd</b>", {net.input({1, 4})}, {}, "made.up")})});
        writeModel(*model, nativePath(home_.filePath("odd.onnx")));
        answer(Qt::Key_O, Qt::ControlModifier, home_.filePath("odd.onnx"));
        QVERIFY(textOf("message").contains("its operator is unknown"));
        click(NodeId{0});
        QCOMPARE(textOf("inspectorTitle"), "made.up.<b>Odd</b>");
        press(Qt::Key_Down);
        QCOMPARE(textOf("inspectorTitle"), "Relu");
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestWindow)
#include "test_window.moc"
