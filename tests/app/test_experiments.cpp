// Attempts, repeated blocks and the window's finish, in the real main window.
#include <QInputDialog>
#include <QRadioButton>
#include <QTabBar>
#include <QTextBlock>
#include <QTextBrowser>
#include <QToolButton>

#include "app/gui/file_actions.h"
#include "core/model/onnx_file.h"
#include "core/samples/npz.h"
#include "tests/app/window_driver.h"
#include "tests/support/text_model.h"
#include "views/plots/channel_plots.h"
#include "views/tables/methods_table.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql::testing {

class TestExperiments : public WindowDriver {
    Q_OBJECT

    const std::vector<Attempt>& attempts() const { return snapshot().history->attempts; }
    QString cell(const char* table, int row, int column) const {
        return find<QTableView>(table)->model()->index(row, column).data().toString();
    }
    void act(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        press(key, modifiers);
        settle();
    }
    void open(const QString& model, const QString& samples) {
        document().open(model, pathOf(samples));
        settle();
    }
    void openSample() { open(sample_ + "model.onnx", "images.npy"); }
    void openDecoder() { open(pathOf("decoder.onnx"), "words.txt"); }

private slots:
    void initTestCase() {
        const auto images = openArrays(nativePath(sample_ + "images.npz"));
        put("images.npy", npyBytes(images[0].rows(0, 16)));
        put("many.npy", npyBytes(images[0].rows(0, 32)));
        put("others.npy", npyBytes(images[0].rows(16, 16)));
        put("labels.npy", npyBytes(openArrays(nativePath(sample_ + "labels.npy"))[0].rows(0, 16)));
        std::string lines;
        for (int64_t k = 0; k < 2 * kTextWords; ++k)
            lines += formatted("w{}{}", k * 7 % kTextWords, k % 11 == 10 ? "\n" : " ");
        put("words.txt", lines);
        put("tokenizer.json", smallTokenizer());
        writeModel(*smallTextModel(false), nativePath(pathOf("decoder.onnx")));
    }
    void init() { start(); }
    void cleanup() { window_.reset(); }

    void attemptsAreKeptNamedComparedAndTakenUpAgain() {
        openSample();
        act(Qt::Key_4);
        const double first = snapshot().score->outputSqnr().value_or(0);
        QVERIFY(!attempts().at(0).unseen && !figures().contains("unseen"));  // four feeds would tell nothing
        click(nodeOf("Conv"));
        act(Qt::Key_1);
        answer(Qt::Key_E, Qt::ControlModifier, pathOf("mixed.onnx"));
        find("verification")->close();
        push("showAttempts");
        QCOMPARE(cell("attempts", 0, 2), sqnrText(first));
        QCOMPARE(cell("attempts", 1, 1), "/stem/conv/Conv in FP32");
        QCOMPARE(cell("attempts", 1, 3).trimmed(),
                 QString::asprintf("%+.1f dB", snapshot().score->outputSqnr().value_or(0) - first));
        QCOMPARE(attempts()[1].bytes, QFileInfo(pathOf("mixed.onnx")).size());
        QVERIFY(attempts()[1].share < attempts()[0].share && cell("attempts", 1, 9).endsWith(" ms") &&
                !attempts()[0].timing);

        push("rename");
        window_->findChild<QInputDialog*>()->setTextValue("safe stem");
        window_->findChild<QInputDialog*>()->accept();
        clickCell(find<QTableView>("attempts"), 0, 1, Qt::ControlModifier);
        QVERIFY(find("differences")->isVisible());
        QCOMPARE(find<RowsView>("differences")->rows().csv(), "They differ in,Earlier,Later\n/stem/conv/Conv,–,FP32\n");
        clickCell(find<QTableView>("attempts"), 0, 1);
        push("adopt");
        settle();
        QCOMPARE(snapshot().score->outputSqnr().value_or(0), first);

        answer(Qt::Key_S, Qt::ControlModifier, pathOf("kept.json"));
        QCOMPARE(FileActions::recent().value(0), pathOf("kept.json"));
        start();
        answer(Qt::Key_O, Qt::ControlModifier, pathOf("kept.json"));
        QVERIFY(attempts().size() == 2 && attempts()[1].name == "safe stem" && attempts()[1].timing &&
                !window_->isWindowModified());
        QCOMPARE(attempts()[1].basis, snapshot().basis());
        document().chooseSamples(pathOf("others.npy"), true);
        settle();
        QCOMPARE(snapshot().history->bestTradeOffs(snapshot().basis()),
                 std::set{0});  // the other was not measured on these
    }

    void theUnseenFigureIsAChangeWithItsInterval() {
        open(sample_ + "model.onnx", "many.npy");
        act(Qt::Key_4);
        const UnseenChange& change = *snapshot().unseenChange;
        QVERIFY(change.interval && change.interval->low < change.decibels && change.decibels < change.interval->high);
        QVERIFY(figures().contains(qt("unseen " + change.text())));
        QCOMPARE(attempts().at(0).unseenText(), change.text());
    }

    void aSmoothedTensorShowsTheRangeThatItHas() {
        openDecoder();
        act(Qt::Key_4);
        const auto isRounded = [](const auto& entry) { return entry.second.quantizer.has_value(); };
        const auto [tensor, smoothed] = *std::ranges::find_if(snapshot().plan()->toSource, isRounded);
        const double noise = snapshot().score->noise();
        document().select(Selection::of(tensor, *snapshot().open));
        settle();
        QCOMPARE(find<QLineEdit>("high")->text(), numberText(smoothed.quantizer->span().high));
        document().setRange(tensor, smoothed.range, true);
        settle();
        QCOMPARE(snapshot().score->noise(), noise);

        find<QLineEdit>("high")->selectAll();
        QTest::keyClicks(find("high"), numberText(2 * smoothed.range.high) + "\r");
        settle();
        const double high = snapshot().plan()->toSource.at(tensor).quantizer->span().high;
        QCOMPARE_LT(std::abs(high / (2 * smoothed.range.high) - 1), 0.02);
        QVERIFY(parseRecipe(recipeText(snapshot().recipe)).smoothedRanges == snapshot().recipe.smoothedRanges);
    }

    void anotherRecipeIsComparedOnSamplesAsItReadsThem() {
        openDecoder();
        put("cut.json", R"({"format_version": 2, "max_tokens": 4})");
        put("same.json", R"({"format_version": 2})");
        for (const bool isSame : {true, false}) {
            document().compareWith({Counterpart::Kind::File, nativePath(pathOf(isSame ? "same.json" : "cut.json"))});
            settle();
            QCOMPARE(snapshot().comparison->score.outputSqnr() == HUGE_VAL, isSame);
        }
    }

    void exploreFillsThePlotAndAClickAdopts() {
        openDecoder();
        act(Qt::Key_E, kCtrlShift);
        std::set<Precision> bases;
        for (const Attempt& each : attempts()) bases.insert(each.recipe.base);
        QVERIFY(bases ==
                (std::set{Precision::Fp16, Precision::Int8, Precision::Int8Dynamic, Precision::W8, Precision::W4}));
        QVERIFY(std::ranges::any_of(attempts(), [](const Attempt& each) { return !each.recipe.rules.empty(); }));
        const size_t count = attempts().size();
        const Attempt best = attempts()[snapshot().history->frontier(Cost::Size, snapshot().basis()).back()];
        QVERIFY(best.unseen.has_value());
        const double divergence = best.quality.value_or(Quality()).figure();
        clickPoint(find<Plot>("attemptsPlot"), {static_cast<double>(best.bytes), divergence});
        settle();
        QVERIFY(snapshot().recipe.makesSameChoices(best.recipe));
        QCOMPARE(snapshot().score->noise(), divergence);
        QCOMPARE(attempts().size(), count);
        answer([&] { push("saveAttempts"); }, pathOf("attempts.html"));
        QVERIFY(contentOf("attempts.html").find("KL divergence against size") != std::string::npos);
    }

    void aMethodIsChosenForOneTensor() {
        openSample();
        act(Qt::Key_4);
        const TensorId tensor = document().selection().tensor;
        const std::map<TensorId, Quantizer> before = snapshot().plan()->quantizers;
        auto* methods = static_cast<MethodsTable*>(find<RowsView>("methods"));
        QCOMPARE(cell("methods", 0, 2), numberText(snapshot().recordOf(tensor)->statistics.max));
        QCOMPARE(cell("methods", 0, 3), "0%");
        clickCell(methods, static_cast<int>(Method::Entropy), 0);
        settle();
        QVERIFY(snapshot().recipe.calibration.method == Method::Mse && snapshot().recipe.ranges.size() == 1);
        QVERIFY(snapshot().plan()->quantizers.at(tensor).span() ==
                methods->methods()[static_cast<int>(Method::Entropy)].quantizer.span());
        const TensorId input = snapshot().model().inputs()[0];
        QVERIFY(snapshot().plan()->quantizers.at(input).span() == before.at(input).span());
    }

    void theMatrixOfBlocksIsEditedInPlace() {
        openDecoder();
        act(Qt::Key_8);
        push("showBlocks");
        push("rankBlocks");
        settle();
        auto* matrix = find<QTableView>("blocks");
        QCOMPARE(matrix->model()->columnCount(), kTextBlocks);
        QCOMPARE(matrix->model()->headerData(1, Qt::Vertical).toString(), "mlp.down_proj");
        QVERIFY(matrix->model()->index(0, 0).data(Qt::ToolTipRole).toString().contains("KL"));
        clickCell(matrix, 1, 2);
        act(Qt::Key_1);
        QVERIFY(cell("blocks", 1, 2) == "FP32" && cell("blocks", 1, 1) != "FP32");
        push("everyBlock");
        act(Qt::Key_2);
        for (int block = 0; block < kTextBlocks; ++block)
            QVERIFY(cell("blocks", 1, block) == "FP16" && cell("blocks", 0, block) != "FP16");

        press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(find("search"), "layers.2.mlp.up\r");
        QCOMPARE(snapshot().open->titles.nodes[document().selection().nodes.at(0)], "model.layers.2.mlp.up_proj");
    }

    void outliersShowBeforeAndAfterSmoothing() {
        openDecoder();
        act(Qt::Key_4);
        find<QTabBar>("tensorTabs")->setCurrentIndex(3);
        settle();
        QVERIFY(textOf("tensorName").startsWith("Its input: "));
        const std::vector<Plot::Series> channels = find<Plot>("byChannel")->content().series;
        const QPointF peak = std::ranges::max(channels.at(0).points, {}, &QPointF::y);
        QCOMPARE(peak.x(), 5);
        QCOMPARE_LT(peakOverMedian(channels.at(1)).value_or(HUGE_VAL), peakOverMedian(channels[0]).value_or(0) / 2);
        QVERIFY(find("byToken")->isVisible());
        QCOMPARE(find<Plot>("byToken")->content().series.at(1).points.size(), 11);
    }

    void aRankingOutlastsNewLabelsAndMarksTheGraph() {
        openSample();
        act(Qt::Key_R, kCtrlShift);
        document().chooseLabels(pathOf("labels.npy"));
        settle();
        QVERIFY(snapshot().sensitivity != nullptr);
        QCOMPARE(graph().tint().ranks[graph().scene()->boxOf(snapshot().sensitivity->ranked[0].node)], 1);
    }

    void theGraphHasMostOfTheWindowAndTheToolBarStaysPut() {
        const auto places = [&] {
            QList<QRect> rects;
            for (const QToolButton* button : find("tools")->findChildren<QToolButton*>()) rects << button->geometry();
            return rects;
        };
        const QList<QRect> before = places();
        openSample();
        click(nodeOf("Conv"));
        act(Qt::Key_4);
        QCOMPARE(places(), before);
        const QSize whole = graph().size();
        QCOMPARE_GT(2 * whole.width() * whole.height(), 1366 * 768);
        for (const bool isOpen : {true, false}) {
            push("showLayers");
            QTRY_COMPARE(graph().size() != whole, isOpen);
        }
    }

    void messagesGoWithTheirCause() {
        answer(Qt::Key_O, Qt::ControlModifier, sample_ + "model.onnx");
        answer(Qt::Key_D, Qt::ControlModifier, pathOf("labels.npy"));
        QVERIFY(textOf("message").startsWith("Error"));
        answer(Qt::Key_D, Qt::ControlModifier, pathOf("images.npy"));
        QCOMPARE(textOf("message"), "");
        QVERIFY(textOf("verdict").endsWith("Press Run."));
        document().run();
        QVERIFY(textOf("verdict").endsWith("Running…"));
        document().jobs().cancel();
        settle();
        QVERIFY(!textOf("verdict").endsWith("Running…"));
    }

    void everyControlFollowsTheTheme() {
        openSample();
        applyTheme(true);
        QApplication::processEvents();
        QStringList dark;
        for (const QAbstractButton* button : window_->findChildren<QAbstractButton*>())
            if (button->palette().color(QPalette::Active, QPalette::ButtonText) != theme().text) dark << button->text();
        applyTheme(false);
        QCOMPARE(dark, QStringList());
    }

    void aCaptureIsAsLargeAsItsDialogSaid() {
        openSample();
        QString promised;
        QTimer user;
        connect(&user, &QTimer::timeout, [&] {
            auto* statistics = find<QRadioButton>("keep0");
            if (statistics == nullptr || statistics->text().endsWith("…")) return;
            promised = statistics->text();
            find<QLineEdit>("outputPath")->setText(pathOf("bare.h5"));
            QTest::keyClick(find("outputPath"), Qt::Key_Return);
        });
        user.start(10);
        act(Qt::Key_H, kCtrlShift);
        QVERIFY(promised.endsWith(qt(byteText(fileSize(nativePath(pathOf("bare.h5")))))));
        QCOMPARE(FileActions::recent().value(0), pathOf("bare.h5"));
        const TensorId tensor = document().selection().tensor;
        const double greatest = snapshot().recordOf(tensor)->statistics.max;
        answer(Qt::Key_O, Qt::ControlModifier, pathOf("bare.h5"));
        QVERIFY(snapshot().run->keptFeeds.empty());
        QCOMPARE(snapshot().recordOf(tensor)->statistics.max, greatest);
    }

    void helpHasTheManualAndTheShortcuts() {
        press(Qt::Key_F1);
        auto* page = find<QTextBrowser>("manualPage");
        QVERIFY(page->isVisible() && page->toPlainText().startsWith("The window"));
        page->setSource(QUrl("analysis.md#findings"));
        QCOMPARE(page->textCursor().block().text(), "Findings");
        page->setSource(QUrl("precision.md"));
        QTRY_VERIFY(page->document()->lastBlock().layout()->lineCount() > 0);
        press(Qt::Key_Slash, Qt::ControlModifier);
        QVERIFY(page->toPlainText().contains("Ctrl+Shift+E\nExplore"));
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestExperiments)
#include "test_experiments.moc"
