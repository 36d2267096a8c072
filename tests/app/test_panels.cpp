// Each panel and dialog of the real main window.
#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QTabBar>
#include <QTextEdit>
#include <QTreeView>

#include "core/model/onnx_file.h"
#include "core/quant/recipe/edits.h"
#include "core/samples/npz.h"
#include "tests/app/window_driver.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"
#include "views/dialogs/export_dialog.h"
#include "views/plots/histogram_plot.h"
#include "views/tables/rows_view.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql::testing {

class TestPanels : public WindowDriver {
    Q_OBJECT

    void openSample() {
        document().open(sample_ + "model.onnx", pathOf("images.npy"));
        settle();
    }
    void quantizeSample() {
        openSample();
        press(Qt::Key_4);
        settle();
    }
    void openBuilt(const Model& model, const char* name, const QString& samples = {}) {
        writeModel(model, nativePath(pathOf(name)));
        document().open(pathOf(name), samples);
        settle();
    }

private slots:
    void initTestCase() {
        writeFile(nativePath(pathOf("images.npy")),
                  npyBytes(openArrays(nativePath(sample_ + "images.npz"))[0].rows(0, 16)));
    }
    void init() { start(); }
    void cleanup() { window_.reset(); }

    void theMenuSaysWhatATargetLacks() {
        quantizeSample();
        const auto entry = [&](const char* start) {
            const QList<QAction*> actions = window_->findChildren<QAction*>();
            return *std::ranges::find_if(actions,
                                         [&](const QAction* action) { return action->text().startsWith(start); });
        };
        QVERIFY(entry("W4")->isEnabled());
        entry("Qualcomm")->trigger();
        settle();
        QVERIFY(snapshot().plan()->recipe.target == Target::Qnn);
        QVERIFY(!entry("W4")->isEnabled() && entry("W4")->text().contains("does not run w4"));
        QVERIFY(entry("W8A16")->isEnabled());
        press(Qt::Key_Z, Qt::ControlModifier);
        settle();
        QVERIFY(entry("W4")->isEnabled() && entry("ONNX Runtime")->isChecked());
    }

    void aTypedRangeAndAMethodsBarAreEdits() {
        quantizeSample();
        const TensorId tensor = document().selection().tensor;
        const auto high = [&] { return snapshot().plan()->quantizers.at(tensor).span().high; };
        find<QLineEdit>("high")->selectAll();
        QTest::keyClicks(find("high"), "2,5\r");
        settle();
        QCOMPARE_LT(std::abs(high() - 2.5), 1e-5);
        QTest::mouseClick(find<Plot>("histogram")->canvas(), Qt::LeftButton, {}, {60, 5});
        settle();
        QCOMPARE_LT(std::abs(high() - snapshot().recordOf(tensor)->statistics.max), 1e-5);
    }

    void aLanguageModelLeadsWithDivergenceAndGenerates() {
        std::string lines;
        for (int64_t k = 0; k < kTextWords; ++k) lines += formatted("w{}{}", k, k % 12 == 11 ? "\n" : " ");
        put("words.txt", lines);
        put("tokenizer.json", smallTokenizer());
        openBuilt(*smallTextModel(false), "decoder.onnx", pathOf("words.txt"));
        press(Qt::Key_8);
        settle();
        QVERIFY2(figures().startsWith("KL "), qPrintable(figures()));
        press(Qt::Key_T, kCtrlShift);
        QCOMPARE(find<QDoubleSpinBox>("limit")->suffix(), " nats");

        press(Qt::Key_P, kCtrlShift);
        QTest::keyClicks(find("prompt"), "w5 w9\r");
        settle();
        const Generation generation = *snapshot().generation;
        QCOMPARE(generation.reference.tokens.size(), 32);
        QCOMPARE_GT(std::ranges::max(generation.divergences), 0);
        QCOMPARE(find<QTextEdit>("quantizedText")->toPlainText(), qt("w5 w9" + generation.quantized.text()));
        document().setFormat(Precision::W8);
        settle();
        QVERIFY(textOf("generationSummary").startsWith("Of an earlier recipe"));
    }

    void plotsAndValuesSave() {
        openSample();
        for (const char* name : {"h.csv", "h.svg", "h.png"}) answer([&] { push("saveTensor"); }, pathOf(name));
        double total = 0;
        for (const QString& line : qt(contentOf("h.csv")).split('\n')) total += line.section(',', 2).toDouble();
        QCOMPARE_LT(std::abs(total - 1), 1e-9);
        for (const char* part : {"<polyline", "Histogram of /stem/", ">value<", "share of the values", "FP32"})
            QVERIFY2(contentOf("h.svg").find(part) != std::string::npos, part);
        QCOMPARE_GT(QImage(pathOf("h.png")).width(), 1000);

        document().select({{}, snapshot().model().inputs()[0]});
        find<QTabBar>("tensorTabs")->setCurrentIndex(2);
        settle();
        QVERIFY(find("heatMap")->isVisible());
        answer([&] { push("saveTensor"); }, pathOf("v.npy"));
        const Tensor first = openArrays(nativePath(pathOf("images.npy")))[0].rows(0, 1);
        VERIFY_EMPTY(mismatch(openArrays(nativePath(pathOf("v.npy")))[0].whole(), first, 0));
        find<QCheckBox>("asTable")->click();
        QCOMPARE(find<QTableView>("values")->model()->index(14, 9).data().toFloat(),
                 first.values<float>()[14 * 28 + 9]);
        find<QTabBar>("tensorTabs")->setCurrentIndex(1);
        QCOMPARE(find<Plot>("channels")->content().series[0].points.at(0).y(),
                 snapshot().recordOf(document().selection().tensor)->statistics.max);
    }

    void aNarrowBandIsCountedFromAKeptFeed() {
        // Stored bins are 2 wide here, and the values span 1: 1001 a quarter of them, 1002 the rest.
        std::vector<float> values(64, 2);
        std::fill_n(values.begin(), 16, 1.0F);
        writeFile(nativePath(pathOf("band.npy")), npyBytes(Tensor::of(values, {1, 64})));
        Builder net;
        openBuilt(*net.finish({net.node("Add", {net.input({1, 64}), net.constant(Tensor::scalar(1000.0F))})}),
                  "band.onnx", pathOf("band.npy"));
        click(nodeOf("Add"));
        settle();
        QCOMPARE(find<Plot>("histogram")->content().x.title, "shaded: sample 0 alone");
        answer([&] { push("saveTensor"); }, pathOf("band.csv"));
        std::map<double, double> shares;
        for (const QString& line : qt(contentOf("band.csv")).split('\n'))
            if (const double share = line.section(',', 2).toDouble(); share > 0)
                shares[std::round(line.section(',', 0, 0).toDouble() * 10) / 10] = share;
        QCOMPARE(shares, (std::map<double, double>{{1001, 0.25}, {1002, 0.75}}));
    }

    void aCaptureOpensWithItsModelOrWithout() {
        QVERIFY(QFile::copy(sample_ + "model.onnx", pathOf("moving.onnx")));
        document().open(pathOf("moving.onnx"), pathOf("images.npy"));
        settle();
        const QString statistics = textOf("statistics");
        answer(Qt::Key_H, kCtrlShift, pathOf("run.h5"));
        for (const bool hasModel : {true, false}) {
            start();
            answer(Qt::Key_O, Qt::ControlModifier, pathOf("run.h5"));
            QCOMPARE(textOf("statistics"), statistics);
            QVERIFY2(textOf("message").startsWith("Warning") || hasModel, qPrintable(textOf("message")));
            QVERIFY(snapshot().plan() != nullptr);
            QCOMPARE(snapshot().run->keptFeeds.size(), 16U);
            press(Qt::Key_4);
            settle();
            QCOMPARE(snapshot().decisionOf(nodeOf("Conv")).precision == Precision::Int8, hasModel);
            QCOMPARE(textOf("message").contains("no weights"), !hasModel);
            QFile::remove(pathOf("moving.onnx"));
        }
    }

    void picturesAskForTheirPreprocessing() {
        for (const char* name : {"pictures/3/a.png", "pictures/7/b.png"}) {
            QImage picture(50, 40, QImage::Format_RGB32);
            picture.fill(Qt::white);
            QVERIFY(QDir().mkpath(QFileInfo(pathOf(name)).path()) && picture.save(pathOf(name)));
        }
        answer(Qt::Key_O, Qt::ControlModifier, sample_ + "model.onnx");
        answer(Qt::Key_D, kCtrlShift, pathOf("pictures"));
        QTRY_VERIFY(textOf("caption").endsWith("2 samples, with labels. The first is 1×1×28×28, from 1 to 1"));
        QTest::keyClick(find("preprocessing"), Qt::Key_Return);
        QVERIFY(find("preprocessing")->isVisible());  // a guess cannot be accepted
        QTest::keyClick(find("preset"), Qt::Key_Down);
        QTest::keyClick(find("preset"), Qt::Key_Down);
        QTRY_VERIFY(textOf("caption").contains("one number"));
        QTest::keyClick(find("preset"), Qt::Key_End);
        QTRY_VERIFY(textOf("caption").endsWith("from 255 to 255"));
        QTest::keyClick(find("preprocessing"), Qt::Key_Return);
        settle();
        QCOMPARE(snapshot().recordOf(snapshot().model().inputs()[0])->statistics.max, 255.0);
        QCOMPARE(snapshot().recipe.task.preprocessing, presetNamed("bytes"));
        press(Qt::Key_2);
        settle();
        QVERIFY(figures().contains("accuracy"));
    }

    void estimatesArriveByThemselvesUntilMeasurementsReplaceThem() {
        quantizeSample();
        const std::shared_ptr<const Sensitivity> estimated = snapshot().sensitivity;
        QVERIFY(estimated && estimated->ranked.size() > 1 && !estimated->hasMeasurements());
        const NodeId worst = estimated->ranked.front().node;
        const TensorId input = snapshot().model()[worst].input(0);
        document().select({{worst}, input});
        settle();
        const auto hasCost = [](const QAction* action) { return action->text().startsWith("INT8   ≈"); };
        QVERIFY(std::ranges::any_of(window_->findChildren<QAction*>(), hasCost));
        const QString before = textOf("rangeEffect");
        QVERIFY(before.contains("≈"));
        emit window_->findChild<HistogramPlot*>()->rangeDragged({0, snapshot().recordOf(input)->statistics.max / 8});
        const auto decibelsIn = [](const QString& text) {
            return text.section("≈", 1).simplified().section(' ', 0, 0).toDouble();
        };
        QCOMPARE_LT(decibelsIn(textOf("rangeEffect")), decibelsIn(before) - 10);

        press(Qt::Key_R, kCtrlShift);
        settle();
        QCOMPARE(snapshot().sensitivity->estimates(), 0U);
        QCOMPARE(snapshot().sensitivity->ranked.size(), estimated->ranked.size());
    }

    void rankingAndTuningLeadToRecipes() {
        quantizeSample();
        const double goal = std::round(snapshot().score->outputSqnr().value_or(0)) + 6;
        press(Qt::Key_R, kCtrlShift);
        settle();
        auto* ranking = find<RowsView>("sensitivity");
        QTest::mouseClick(ranking->viewport(), Qt::LeftButton, {},
                          ranking->visualRect(ranking->rows().index(0, 0)).center());
        QVERIFY(document().selection().nodes == std::vector{snapshot().sensitivity->ranked.front().node});

        press(Qt::Key_T, kCtrlShift);
        find<QDoubleSpinBox>("limit")->setValue(goal);
        push("tune");
        settle();
        QVERIFY(snapshot().tuning->verdict != Verdict::Missed);
        QVERIFY(textOf("tuneResult").startsWith(qt(snapshot().tuning->verdictSentence())));
        QCOMPARE_GE(snapshot().score->outputSqnr().value_or(0), goal);
        clickPoint(find<Plot>("frontier"), find<Plot>("frontier")->content().series[0].points.back());
        QVERIFY(snapshot().recipe.makesSameChoices(snapshot().tuning->frontier.back().recipe));
        find<QDoubleSpinBox>("limit")->setValue(5);  // the search's own rules are not pins
        push("tune");
        settle();
        QVERIFY(snapshot().recipe.rules.empty());
    }

    void recoveryIsAnEditThatTheInspectorExplains() {
        quantizeSample();
        const double recovered = snapshot().score->outputSqnr().value_or(0);
        document().select(Selection::of({snapshot().plan()->recoveries.begin()->first}, *snapshot().open));
        QVERIFY2(textOf("inspectorNote").contains(QRegularExpression("Recovery: .* \\+\\d")),
                 qPrintable(textOf("inspectorNote")));
        document().edit("Change Recovery", withRecovery(document().snapshot().recipe, Recovery::None));
        settle();
        QVERIFY(!textOf("inspectorNote").contains("Recovery"));
        QCOMPARE_LT(snapshot().score->outputSqnr().value_or(0), recovered);
        press(Qt::Key_Z, Qt::ControlModifier);
        settle();
        QCOMPARE(snapshot().score->outputSqnr().value_or(0), recovered);
    }

    void aVerifiedExportColoursTheGraphByItsTimes() {
        quantizeSample();
        answer(Qt::Key_E, Qt::ControlModifier, pathOf("timed.onnx"));
        QCOMPARE(find("verification")->windowTitle(), "timed.onnx in ONNX Runtime");
        QCOMPARE_GE(find<RowsView>("layerTimes")->rows().rowCount({}), 14);  // the sample's Conv nodes and its Gemm
        push("colourByTime");
        QCOMPARE(find<QComboBox>("colouring")->currentText(), "export's time");
        QCOMPARE_GT(snapshot().exportTimes->times.layers[nodeOf("Conv")], 0);

        Snapshot timed = snapshot();
        LayerTimes times{IdVector<NodeId, double>(timed.model().nodes.size()), {}, {{"MVN", 5}}};
        times.layers[nodeOf("Conv", 0)] = 4;
        times.layers[nodeOf("Conv", 1)] = 1;
        timed.exportTimes = std::make_shared<const ExportTimes>(ExportTimes{"a.onnx", Runtime::OpenVino, times});
        const Scene& scene = *graph().scene();
        const Tint tint(scene, timed, Colouring::ExportTime);
        QCOMPARE(tint.legend.title, "a.onnx in OpenVINO, " + shareText(0.5) + " not mapped");
        QCOMPARE(tint.legend.cold + ", " + tint.legend.hot, "1 ms, 4 ms");
        QCOMPARE(tint.colours[scene.boxOf(nodeOf("Conv", 0))], heatColour(1));
        QCOMPARE(tint.colours[scene.boxOf(nodeOf("Relu", 0))], heatColour(1));
        QCOMPARE(tint.colours[scene.boxOf(nodeOf("Conv", 1))], heatColour(0));
        QCOMPARE(tint.colours[scene.boxOf(nodeOf("Gemm"))], theme().border.rgb());
    }

    void theExportDialogKeepsALibraryForEachRuntime() {
        quantizeSample();
        const ExportDialog dialog(snapshot(), pathOf("out.onnx"), {"first.so", "second.so"}, nullptr);
        QVERIFY(dialog.runtime() == Runtime::OnnxRuntime);
        dialog.findChild<QLineEdit*>("library")->setText("mine.so");
        dialog.findChild<QComboBox*>("runtime")->setCurrentText("OpenVINO");
        QVERIFY(dialog.runtime() == Runtime::OpenVino);
        QCOMPARE(dialog.library(), "second.so");
        dialog.findChild<QComboBox*>("runtime")->setCurrentText("ONNX Runtime");
        QCOMPARE(dialog.library(), "mine.so");

        document().exportModel(pathOf("out.onnx"), RuntimeChoice{Runtime::OpenVino, nativePath(pathOf("missing.so"))});
        settle();
        QVERIFY2(textOf("message").contains("pip install openvino"), qPrintable(textOf("message")));
    }

    void tuneByMeasuredTimesNamesItsRuntime() {
        quantizeSample();
        press(Qt::Key_T, kCtrlShift);
        find<QDoubleSpinBox>("limit")->setValue(5);
        find<QComboBox>("cost")->setCurrentText("fastest in ONNX Runtime");
        push("tune");
        settle();
        QVERIFY2(textOf("tuneResult").contains("in ONNX Runtime"), qPrintable(textOf("tuneResult")));
        const std::optional<LatencyPair>& latencies = snapshot().tuning->latencies;
        QCOMPARE(snapshot().recipe.quantizesAnything(), latencies && latencies->isFaster());
    }

    void otherRunsCompare() {
        quantizeSample();
        const double sqnr = snapshot().score->outputSqnr().value_or(0);
        answer(Qt::Key_E, Qt::ControlModifier, pathOf("int8.onnx"));
        QVERIFY(find("verification")->isVisible() && find<RowsView>("kernels")->rows().rowCount({}) > 5);
        find("verification")->close();
        answer(Qt::Key_O, kCtrlShift, pathOf("int8.onnx"));
        QVERIFY(textOf("comparisonSummary").startsWith("int8.onnx against FP32"));
        QCOMPARE_LT(std::abs(snapshot().comparison->score.outputSqnr().value_or(0) - sqnr), 0.5);
        press(Qt::Key_J, Qt::ControlModifier);
        QCOMPARE(document().selection().tensor, snapshot().model().inputs()[0]);
        for (int page = 0; page < 3; ++page) {
            find<QTabBar>("compareTabs")->setCurrentIndex(page);
            QVERIFY(!find<Plot>("comparisonPlot")->content().series[0].points.empty());
        }
        const Range theirs = snapshot().plan()->quantizers.at(document().selection().tensor).span();
        document().setRange(document().selection().tensor, Range{0, 0.25});
        settle();
        QVERIFY2(
            textOf("theirRange")
                .startsWith("int8.onnx rounds it within " + numberText(theirs.low) + " to " + numberText(theirs.high)),
            qPrintable(textOf("theirRange")));
        answer([&] { push("saveComparison"); }, pathOf("report.html"));
        QVERIFY(contentOf("report.html").starts_with("<!doctype html>"));

        document().compareWith({Counterpart::Kind::Samples, "random:3"});
        settle();
        QVERIFY(textOf("comparisonSummary").contains("no SQNR; distances rest on 16 and 3 inputs"));
    }

    void theClippedShareIsTheOtherSamples() {
        quantizeSample();
        const Tensor images = openArrays(nativePath(pathOf("images.npy")))[0].whole();
        for (const float loud : {0.0F, 0.25F}) {
            std::vector<float> values(images.size());
            std::fill_n(values.begin(), static_cast<size_t>(loud * static_cast<float>(values.size())), 100.0F);
            const QString path = pathOf(loud > 0 ? "loud.npy" : "quiet.npy");
            writeFile(nativePath(path), npyBytes(Tensor::of(values, images.shape())));
            document().compareWith({Counterpart::Kind::Samples, nativePath(path)});
            settle();
            QCOMPARE(snapshot().comparison->tensors.front().clipped, std::optional<double>(loud));
        }
    }

    void aFindingMendsWithOneClick() {
        Builder net;
        const TensorId large = net.node("Mul", {net.input({8, 8}), net.constant(Tensor::scalar(1000.0F))});
        openBuilt(*net.finish({net.node("Sqrt", {net.node("Mul", {large, large})})}), "overflow.onnx", "random");
        click(nodeOf("Mul", 1));
        press(Qt::Key_2);
        settle();
        QVERIFY(figures().contains("broken"));
        document().select({});
        press(Qt::Key_J, Qt::ControlModifier);
        QVERIFY(document().selection().nodes == std::vector{nodeOf("Mul", 1)});
        press(Qt::Key_F, kCtrlShift);
        QTRY_VERIFY(find("remedy") != nullptr && find("remedy")->isVisible());
        settle();
        QCOMPARE(textOf("gain"), "broken → exact");
        push("remedy");
        settle();
        QVERIFY(textOf("verdict").startsWith("FP32"));
        click(nodeOf("Sqrt"));
        press(Qt::Key_5);
        settle();
        QVERIFY(textOf("message").contains("cannot take int8-dynamic: only products"));
    }

    void aWrapperPrefixIsOffered() {
        Builder net;
        const TensorId weight = net.constant(Dice(1).tensor({4, 4}));
        Model model = *net.finish({net.node("MatMul", {net.input({1, 4}), weight})});
        model[weight].name = "module.fc.weight";
        openBuilt(model, "wrapped.onnx");
        push("offer");
        answer(Qt::Key_E, Qt::ControlModifier, pathOf("stripped.onnx"));
        QVERIFY(contentOf("stripped.onnx").find("module.") == std::string::npos &&
                contentOf("stripped.onnx").find("fc.weight") != std::string::npos);
    }

    void blocksFoldAndTheViewsShareOneSelection() {
        quantizeSample();
        push("showOutline");
        push("showLayers");
        const int flat = graph().scene()->boxCount();
        press(Qt::Key_B, Qt::ControlModifier);
        const int folded = graph().scene()->boxCount();
        QCOMPARE_LT(folded, flat / 3);
        click(nodeOf("Conv"));
        QCOMPARE(find<QTreeView>("outline")->currentIndex().data().toString(), "stem");
        QCOMPARE(find<RowsView>("layers")->selectionModel()->selectedRows().size(),
                 std::ssize(document().selection().nodes));
        QTest::mouseDClick(&graph(), Qt::LeftButton, {}, graph().rectOf(nodeOf("Conv")).center());
        QCOMPARE_GT(graph().scene()->boxCount(), folded);
        press(Qt::Key_Left, Qt::AltModifier);
        QCOMPARE(graph().scene()->boxCount(), folded);

        press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(find("search"), "op:Gemm\r");
        QVERIFY(graph().rect().contains(graph().rectOf(nodeOf("Gemm"))) &&
                graph().scene()->diagram.boxes[graph().current()].node().valid());
        graph().setFocus();
        press(Qt::Key_Up, kCtrlShift);
        QVERIFY(document().selectsWholeModel());

        press(Qt::Key_L, Qt::ControlModifier);
        QVERIFY(std::ranges::count(graph().scene()->diagram.boxes, "QuantizeLinear", &Diagram::Box::title) > 5);
        answer(Qt::Key_G, kCtrlShift, pathOf("graph.svg"));
        QVERIFY(contentOf("graph.svg").find("QuantizeLinear") != std::string::npos);
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestPanels)
#include "test_panels.moc"
