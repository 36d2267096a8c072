// From a model's folder and raw samples to a verified export, with the mouse and the keyboard, in few actions.
#include <QComboBox>
#include <QDialogButtonBox>
#include <QPushButton>
#include <QSpinBox>
#include <QTabBar>

#include "core/model/onnx_file.h"
#include "core/samples/npz.h"
#include "tests/app/counting_driver.h"
#include "tests/support/text_model.h"

namespace ql::testing {

class TestWalkthroughs : public CountingDriver {
    Q_OBJECT

    std::optional<Verification> verified_;

    void pushButton(const char* name) {
        ++actions_;
        push(name);
        settle();
    }
    void choose(const char* list, const char* start) {
        ++actions_;
        QTest::keyClicks(find(list), start);
        QVERIFY(find<QComboBox>(list)->currentText().startsWith(start));
    }
    void type(const char* field, const QString& value) {
        ++actions_;
        find<QAbstractSpinBox>(field)->selectAll();
        QTest::keyClicks(find(field), value);
    }
    void acceptSamples() {
        ++actions_;
        QPushButton* accept = find("preprocessing")->findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok);
        QTRY_VERIFY(accept->isEnabled());
        QTest::mouseClick(accept, Qt::LeftButton);
        settle();
    }
    void tuneTo(const char* goal, const QString& limit) {
        act(Qt::Key_T, kCtrlShift);
        choose("goal", goal);
        type("limit", limit);
        pushButton("tune");
    }
    void exportAndVerify() {
        actWithFile(Qt::Key_E, Qt::ControlModifier, pathOf("out.onnx"));
        ++actions_;  // its Export button
        QVERIFY(verified_ && find("verification")->isVisible() && snapshot().plan()->changesAnything());
    }
    void openPictures() {
        actWithFile(Qt::Key_O, Qt::ControlModifier, pathOf("cnn/model.onnx"));
        actWithFile(Qt::Key_D, kCtrlShift, pathOf("day"));
        acceptSamples();
    }

    void writePictures(const QString& folder, float brightness) {
        const Tensor images = openArrays(nativePath(sample_ + "images.npz"))[0].whole();
        const auto labels = openArrays(nativePath(sample_ + "labels.npy"))[0].whole().values<int64_t>();
        for (int64_t k = 0; k < 40; ++k) {
            QImage picture(28, 28, QImage::Format_Grayscale8);
            for (int64_t i = 0; i < 28L * 28; ++i)
                picture.bits()[i] = static_cast<uchar>(
                    std::lround(255 * brightness * (images.data<float>()[k * 28 * 28 + i] * 0.353F + 0.286F)));
            const QString place = pathOf(folder + "/" + QString::number(labels[k]));
            QVERIFY(QDir().mkpath(place) && picture.save(QString("%1/%2.png").arg(place).arg(k)));
        }
    }

private slots:
    void initTestCase() {
        put("cnn/model.onnx", readFile(nativePath(sample_ + "model.onnx")));
        put("cnn/preprocessor_config.json",
            R"({"size": 28, "do_normalize": true, "image_mean": [0.286], "image_std": [0.353]})");
        writePictures("day", 1);
        writePictures("dark", 0.3F);
        for (const bool classifies : {true, false}) {
            const QString folder = classifies ? "classifier" : "decoder";
            put(folder + "/tokenizer.json", smallTokenizer());
            writeModel(*smallTextModel(classifies), nativePath(pathOf(folder + "/model.onnx")));
        }
        std::string rows;
        std::string prose;
        for (int row = 0; row < 64; ++row) {
            std::string line;
            for (int word = 0; word < 8; ++word)
                line += formatted("w{} ", (row * 14 + word * word * 6) % kTextWords + row % 2);
            rows += formatted("{}\t{}\n", line, row % 2);
            prose += line + "\n";
        }
        put("reviews.tsv", rows);
        put("prose.txt", prose);
    }
    void init() {
        start();
        actions_ = 0;
        verified_.reset();
        QFile::remove(pathOf("out.onnx"));
        connect(&document(), &Document::verified,
                [this](const QString&, const Verification& result) { verified_ = result; });
    }
    void cleanup() {
        window_.reset();
        QCOMPARE_LE(actions_, 12);
    }

    void labelledPicturesLeadToAVerifiedExport() {
        openPictures();
        act(Qt::Key_4);
        exportAndVerify();
        const Verification result = verified_.value_or(Verification());
        QCOMPARE(result.deployed.labelled, 40U);
        QCOMPARE_GT(result.deployed.accuracy().value_or(0), 0.75);
        QCOMPARE_GT(result.integerKernels(), 10);
    }

    /// This program has the window's allocator, under which OpenVINO's libraries must load too.
    void anExportIsVerifiedInOpenVino() {
        openPictures();
        act(Qt::Key_4);
        document().exportModel(pathOf("out.onnx"), RuntimeChoice{Runtime::OpenVino, {}});
        settle();
        QCOMPARE_GT(verified_.value_or(Verification()).deployed.accuracy().value_or(0), 0.75);
    }

    void aTableOfTextLeadsToAnExportWithinHalfAPoint() {
        actWithFile(Qt::Key_O, Qt::ControlModifier, pathOf("classifier/model.onnx"));
        actWithFile(Qt::Key_D, Qt::ControlModifier, pathOf("reviews.tsv"));
        acceptSamples();
        tuneTo("Accuracy", "0.5");
        exportAndVerify();
        const Score score = verified_.value_or(Verification()).deployed;
        QCOMPARE_GT(score.referenceAccuracy().value_or(0), 0.9);
        QCOMPARE_LE(score.referenceAccuracy().value_or(1) - score.accuracy().value_or(0), 0.005);
    }

    void proseLeadsToTheBestFileUnderASize() {
        actWithFile(Qt::Key_O, Qt::ControlModifier, pathOf("decoder/model.onnx"));
        actWithFile(Qt::Key_D, Qt::ControlModifier, pathOf("prose.txt"));
        type("window", "16");
        acceptSamples();
        QCOMPARE(snapshot().feeds, 32U);
        tuneTo("File", "0.09");
        exportAndVerify();
        QCOMPARE_LE(QFileInfo(pathOf("out.onnx")).size(), 90'000);
        const Trial& smallest = snapshot().tuning->frontier.front();
        QVERIFY(smallest.recipe.base == Precision::W4);
        QCOMPARE_LT(snapshot().tuning->best.value_or(smallest).score.noise(), smallest.score.noise());
    }

    void darkPicturesPartAtALayerAndCanCalibrateToo() {
        openPictures();
        actWithFile(Qt::Key_C, kCtrlShift, pathOf("dark"));
        pushButton("jump");
        QVERIFY(document().selection().nodes == std::vector{nodeOf("Conv")});
        QVERIFY2(textOf("comparisonSummary").startsWith("The first layer that differs gives '/stem/conv/"),
                 qPrintable(textOf("comparisonSummary")));
        const QString legend = find<Plot>("histogram")->content().legend;
        QVERIFY2(legend.contains("day") && legend.contains("dark") && !legend.contains("FP32"), qPrintable(legend));
        find<QTabBar>("compareTabs")->setCurrentIndex(2);
        const std::vector<Plot::Series> sides = find<Plot>("comparisonPlot")->content().series;
        QCOMPARE(sides.at(0).title + ", " + sides.at(1).title, "day, dark");
        QCOMPARE_GT(sides[0].points.boundingRect().height(), 1.5 * sides[1].points.boundingRect().height());

        pushButton("calibrateOnBoth");
        QCOMPARE(snapshot().records()->feeds, 80U);
        QVERIFY(snapshot().recipe.data.moreSamples.filename() == "dark" && !find("calibrateOnBoth")->isVisible());
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestWalkthroughs)
#include "test_walkthroughs.moc"
