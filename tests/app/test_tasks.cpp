// Whole tasks in the window, on the stand-ins that the manual's page about them is run on.
#include <QCheckBox>
#include <QComboBox>
#include <QProcess>

#include "tests/app/window_driver.h"

namespace ql::testing {

class TestTasks : public WindowDriver {
    Q_OBJECT

    void open(const char* model, const char* samples, const char* labels = nullptr) {
        start();
        document().open(pathOf(model), pathOf(samples), labels != nullptr ? pathOf(labels) : QString());
        settle();
    }

    void choosePart(Part part) {
        QTest::keyClick(find("part"), part == Part::Encoder ? Qt::Key_Down : Qt::Key_Up);
        settle();
        QVERIFY(snapshot().recipe.data.part == part);
    }

private slots:
    void initTestCase() {
        QProcess python;
        python.setProcessChannelMode(QProcess::ForwardedChannels);
        python.setWorkingDirectory(qEnvironmentVariable("QUANTLENS_SOURCE") + "/tests/cli");
        python.start("python3",
                     {"-c", "import pathlib, sys, test_manual; test_manual.task_files(pathlib.Path(sys.argv[1]))",
                      home_.path()});
        QVERIFY(python.waitForFinished(120000) && python.exitCode() == 0);
    }

    void cleanup() { window_.reset(); }

    void aChatModelAnswersThroughItsTemplate() {
        open("smollm2", "chats.jsonl");
        QVERIFY(!find("part")->isVisible());
        press(Qt::Key_8);
        settle();
        QVERIFY(snapshot().evaluation->method.find("only the replies") != std::string::npos);
        press(Qt::Key_P, kCtrlShift);
        QVERIFY(find<QCheckBox>("chat")->isVisible() && find<QCheckBox>("chat")->isChecked());
        QTest::keyClicks(find("prompt"), "the\r");
        settle();
        QVERIFY(!snapshot().generation->reference.tokens.empty());
    }

    void eachPartKeepsItsPrecisionAndTheFolderHasBoth() {
        open("whisper", "clips", "clips.tsv");
        press(Qt::Key_7);
        settle();
        QVERIFY2(textOf("verdict").contains("word error rate "), qPrintable(textOf("verdict")));
        QCOMPARE(snapshot().evaluation->transcripts.size(), 12);
        choosePart(Part::Encoder);
        QVERIFY(snapshot().model().path.filename() == "encoder_model.onnx" && snapshot().recipe.base == Precision::W8);
        choosePart(Part::Decoder);
        QVERIFY(snapshot().recipe.otherPart.empty());

        choosePart(Part::Encoder);
        document().setFormat(Precision::Fp16);
        choosePart(Part::Decoder);
        QVERIFY(snapshot().recipe.base == Precision::W8 && snapshot().recipe.otherPart.at(0).base == Precision::Fp16);
        answer(Qt::Key_E, Qt::ControlModifier, pathOf("out/"));
        QVERIFY(contentOf("out/onnx/decoder_model_merged.onnx").find("MatMulNBits") != std::string::npos);
        QVERIFY(contentOf("out/onnx/encoder_model.onnx").find("MatMulNBits") == std::string::npos);
        QCOMPARE(contentOf("out/tokenizer.json"), contentOf("whisper/tokenizer.json"));
    }

    void aDetectorLeadsWithItsMapAndDrawsItsBoxes() {
        open("detr", "pictures", "coco.json");
        press(Qt::Key_8);
        settle();
        QVERIFY2(textOf("verdict").contains("mAP "), qPrintable(textOf("verdict")));
        press(Qt::Key_T, kCtrlShift);
        QCOMPARE(find<QComboBox>("goal")->currentText(), "The mAP drops at most");
        const Answers& worst = snapshot().evaluation->worst.at(0).answers;
        QVERIFY(worst.reference.picture.valid() && !worst.reference.boxes.empty());
        QVERIFY(std::ranges::count(worst.other.boxes, false, &ShownBox::isInBothRuns) > 0);
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestTasks)
#include "test_tasks.moc"
