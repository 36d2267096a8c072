// Questions about a model, answered with the mouse and the keyboard in at most six actions each.
//
// The models are small stand-ins. To ask the same of real ones, set QUANTLENS_WALKTHROUGHS to a folder that
// tests/models/walkthroughs.py has filled.
#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QListWidget>
#include <QPushButton>
#include <QSpinBox>
#include <QTabBar>

#include "core/engine/ort.h"
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/quant/recipe/edits.h"
#include "core/samples/npz.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "tests/app/counting_driver.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"
#include "views/plots/overview_plot.h"
#include "views/tables/rows_view.h"

namespace ql::testing {

class TestInspecting : public CountingDriver {
    Q_OBJECT

    QString folder_ = qEnvironmentVariable("QUANTLENS_WALKTHROUGHS", home_.path());

    QString fileOf(const QString& name) const { return folder_ + "/" + name; }
    /// The right answers, which were found without Quantlens's window.
    QStringList expected(const QString& task) const {
        return qt(readFile(nativePath(fileOf(task + "/expected.txt")))).split('\n');
    }

    void clickAt(QWidget* widget, QPoint point) {
        ++actions_;
        QVERIFY(widget->isVisible() && widget->isEnabled() && widget->rect().contains(point));
        QTest::mouseClick(widget, Qt::LeftButton, {}, point);
        settle();
    }
    void clickOn(const char* name) { clickAt(find(name), find(name)->rect().center()); }
    void clickTab(const char* bar, int tab) { clickAt(find(bar), find<QTabBar>(bar)->tabRect(tab).center()); }
    void acceptSamples() {
        QPushButton* accept = find("preprocessing")->findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok);
        QTRY_VERIFY_WITH_TIMEOUT(accept->isEnabled(), 60000);
        clickAt(accept, accept->rect().center());
    }

    static int columnOf(const QTableView* table, const QString& title) {
        int column = 0;
        while (column < table->model()->columnCount() && table->model()->headerData(column, Qt::Horizontal) != title)
            ++column;
        return column;
    }
    QString selectedTensor() const { return qt(snapshot().model()[document().selection().tensor].name); }

    void save(const ModelPtr& model, const QString& name) const {
        QVERIFY(QDir().mkpath(QFileInfo(pathOf(name)).path()));
        writeModel(*model, nativePath(pathOf(name)));
    }

    /// With its open sizes as 1, the last layer would have the most MACs.
    void writeModelOfOpenSize() {
        Dice dice(1);
        Builder net;
        const TensorId first = net.node("Conv", {net.input({1, 3, -1, -1}), net.constant(dice.tensor({8, 3, 1, 1}))});
        const TensorId second = net.node("Conv", {first, net.constant(dice.tensor({8, 8, 3, 3}))});
        const TensorId pooled = net.node("Flatten", {net.node("GlobalAveragePool", {second})});
        const ModelPtr model = net.finish({net.node("MatMul", {pooled, net.constant(dice.tensor({8, 500}))})});
        save(model, "macs/model.onnx");
        put("macs/samples/0.npy", npyBytes(dice.tensor({1, 3, 12, 40})));
        put("macs/expected.txt", nodeLabels(*model)[(*model)[second].producer]);
    }

    /// Two rare words have a feature that only the second layer magnifies.
    void writeModelWithOutliers() {
        constexpr int64_t kWidth = 64;
        Dice dice(2);
        const Tensor table = dice.tensor({kTextWords, kWidth});
        for (int64_t word = 0; word < kTextWords; ++word)
            table.data<float>()[word * kWidth] = word == 95 ? 1.0F : word == 94 ? 0.5F : 0;
        std::array weights{Tensor::zeros(DType::Float32, {kWidth, kWidth}), dice.tensor({kWidth, kWidth})};
        for (int64_t i = 0; i < kWidth; ++i) weights[0].data<float>()[i * kWidth + i] = 1;
        weights[1].data<float>()[7] = 5000;
        Builder net;
        const TensorId ids = net.input({1, -1}, DType::Int64);
        const TensorId calm =
            net.node("MatMul", {net.node("Gather", {net.constant(table), ids}), net.constant(weights[0])});
        const TensorId wild = net.node("MatMul", {calm, net.constant(weights[1])});
        const TensorId mean =
            net.node("ReduceMean", {net.node("Relu", {wild})}, {{"axes", Shape{1}}, {"keepdims", int64_t{0}}});
        Model model = *net.finish({net.node("MatMul", {mean, net.constant(dice.tensor({kWidth, 2}))})});
        model[ids].name = "input_ids";
        save(std::make_shared<const Model>(model), "text/model.onnx");
        put("text/tokenizer.json", smallTokenizer());
        std::string rows;
        for (int row = 0; row < 40; ++row)
            rows += formatted("w{} w{} w{}\t{}\n", row, row + 40, row == 23 ? 95 : row == 9 ? 94 : row + 7, row % 2);
        put("text/sentences.tsv", rows);
        put("text/expected.txt", model[wild].name + "\nw23 w63 w95");
    }

    /// The activations of the sample with one layer's weights spoilt, by module and with the channels last.
    void writeFaultyDump() {
        const QString source = sample_ + "resnet/";
        Model model = *loadModel(nativePath(source + "model.onnx"));
        put("dump/model.onnx", readFile(nativePath(source + "model.onnx")));
        const NodeId faulty{static_cast<int>(std::ranges::find(model.nodes, "/block2/second/conv/Conv", &Node::name) -
                                             model.nodes.begin())};
        WeightPtr& weight = model[model[faulty].input(1)].weight;
        weight = makeWeight(compute(Fn::Mul, weight->value(), Tensor::scalar(1.05F)));
        const IdVector<NodeId, std::string> modules = modulePaths(model);
        SessionOptions options{.outputs = std::vector<TensorId>()};
        std::vector<std::string> names;
        for (const NodeId id : model[kMainGraph].nodes) {
            if (!model[id].isAny({"Conv", "Relu", "Gemm"})) continue;
            options.outputs->push_back(model[id].output());
            names.push_back(dottedPath(modules[id]));
        }
        Session session(model, {}, options);
        QVERIFY(QDir().mkpath(pathOf("dump/activations")));
        for (int64_t k = 0; k < 3; ++k) {
            const Tensor image = openArrays(nativePath(sample_ + "images.npz"))[0].rows(k, 1);
            put(QString("dump/samples/%1.npy").arg(k), npyBytes(image));
            std::vector<std::pair<std::string, Tensor>> arrays;
            for (const Tensor& value : session.run({image}))
                arrays.emplace_back(names[arrays.size()], value.rank() == 4 ? transpose(value, {0, 2, 3, 1}) : value);
            writeNpz(nativePath(pathOf(QString("dump/activations/%1.npz").arg(k))), arrays);
        }
        put("dump/expected.txt", model[model[faulty].output()].name);
    }

    void findTheFault() {
        actWithFile(Qt::Key_O, Qt::ControlModifier, fileOf("dump/model.onnx"));
        actWithFile(Qt::Key_D, kCtrlShift, fileOf("dump/samples"));
        actWithFile(Qt::Key_U, kCtrlShift, fileOf("dump/activations"));
        act(Qt::Key_J, Qt::ControlModifier);
    }

private slots:
    void initTestCase() {
        writeModelOfOpenSize();
        writeModelWithOutliers();
        writeFaultyDump();
    }

    void init() {
        start();
        actions_ = 0;
    }

    void cleanup() {
        window_.reset();
        QCOMPARE_LE(actions_, 6);
    }

    void theLayerWithTheMostMacsIsFoundAtTheSamplesSize() {
        actWithFile(Qt::Key_O, Qt::ControlModifier, fileOf("macs/model.onnx"));
        actWithFile(Qt::Key_D, kCtrlShift, fileOf("macs/samples"));
        act(Qt::Key_R, Qt::ControlModifier);
        clickOn("showLayers");
        auto* layers = find<QTableView>("layers");
        QHeaderView* header = layers->horizontalHeader();
        const int macs = columnOf(layers, "MACs");
        clickAt(header->viewport(),
                {header->sectionViewportPosition(macs) + header->sectionSize(macs) / 2, header->height() / 2});
        clickAt(layers->viewport(), layers->visualRect(layers->model()->index(0, 0)).center());
        QVERIFY(expected("macs").contains(qt(snapshot().open->labels[document().selection().nodes.at(0)])));
        for (const Scene::Words& words : graph().scene()->words)
            QVERIFY2(!words.shape.contains('?'), qPrintable(words.shape));
    }

    void outliersAreTracedToTheirLayerAndTheirSentence() {
        actWithFile(Qt::Key_O, Qt::ControlModifier, fileOf("text/model.onnx"));
        actWithFile(Qt::Key_D, Qt::ControlModifier, fileOf("text/sentences.tsv"));
        acceptSamples();
        clickOn("showDistributions");
        clickOn("firstOutliers");
        QCOMPARE(selectedTensor(), expected("text").at(0));
        clickTab("distributionTabs", 1);
        auto* samples = find<QTableView>("bySample");
        QCOMPARE(samples->model()->index(0, 3).data().toString().trimmed(), expected("text").at(1).trimmed());

        // One more click opens it.
        clickCell(samples, 0, 3);
        settle();
        QCOMPARE(textOf("sampleName"), expected("text").at(1).simplified());
    }

    void aFaultIsFoundInAnotherProgramsActivations() {
        findTheFault();
        QCOMPARE(selectedTensor(), expected("dump").at(0));
        QVERIFY(snapshot().comparison->equalFeeds > 1);
    }

    void theFaultyBlockIsCutOutAndRunsOnItsOwnSamples() {
        findTheFault();
        act(Qt::Key_G, Qt::ControlModifier);
        const size_t selected = document().selection().nodes.size();
        actWithFile(Qt::Key_X, kCtrlShift, pathOf("part"));
        const Path part = nativePath(pathOf("part"));
        const ModelPtr model = loadModel(part / "model.onnx");
        QVERIFY(selected > 2 && (*model)[kMainGraph].nodes.size() == selected);
        QCOMPARE(std::ranges::count(model->values, expected("dump").at(0).toStdString(), &Value::name), 1);

        const Samples samples = openSamples(model, {.source = part / "samples"});
        QCOMPARE(samples.count, snapshot().feeds);
        const std::vector<Tensor> outputs =
            ort::Session(part / "model.onnx", {})
                .run(namesOf(*model, model->inputs()), samples.read(1), namesOf(*model, model->outputs()));
        Difference difference;
        difference.add(openArrays(part / "outputs/0001.npz").at(0).whole(), outputs.at(0));
        QCOMPARE_GT(difference.sqnr(), 90);
    }

    void inputSizesGiveShapesWithoutARunAndCanFixTheExport() {
        document().open(pathOf("macs/model.onnx"));
        settle();
        act(Qt::Key_I, Qt::ControlModifier);
        for (QSpinBox* box : find("inputSizes")->findChildren<QSpinBox*>()) box->setValue(10);
        clickOn("fixesExport");
        find<QDialog>("inputSizes")->accept();
        settle();
        QCOMPARE(snapshot().sizes()->macs, 100 * 24 + 64 * 576 + 4000);
        QCOMPARE(snapshot().recipe.dims.size(), 2U);
    }

    void theSamplePaysInInt8AndHasOneLayerToFind() {
        clickOn("trySample");
        QVERIFY(!find("showGenerate")->isVisible());
        act(Qt::Key_4);
        QVERIFY2(textOf("verdict").startsWith("INT8 ") && textOf("verdict").contains("top-1 accuracy") &&
                     textOf("verdict").contains("% smaller") && textOf("verdict").endsWith("in ONNX Runtime"),
                 qPrintable(textOf("verdict")));
        QCOMPARE_LT(snapshot().outcome->fileBytes, snapshot().open->fileBytes * 0.3);
        QCOMPARE(snapshot().findings().size(), 1U);
        const double before = snapshot().score->decibels(false);
        clickOn("showFindings");
        clickOn("remedy");
        QCOMPARE_GT(snapshot().score->decibels(false), before + 10);

        document().exportModel(pathOf("sample.onnx"));
        settle();
        const auto excess =
            static_cast<qint64>(snapshot().outcome->fileBytes) - QFileInfo(pathOf("sample.onnx")).size();
        QVERIFY2(excess >= 0 && excess < 64, qPrintable(QString::number(excess)));
    }

    void theOverviewFollowsTheRecipeAndTheSelection() {
        clickOn("trySample");
        act(Qt::Key_4);
        clickOn("showDistributions");
        auto* plot = find<OverviewPlot>("overview");
        const std::vector<Overview::Column> columns = plot->overview().columns;
        const auto widest = std::ranges::max_element(
            columns, {}, [](const Overview::Column& column) { return column.first.value().magnitudes[0]; });
        QVERIFY(widest->second && widest->range && widest->range->low < -100);
        clickPoint(plot, {static_cast<double>(widest - columns.begin()), 1});
        QCOMPARE(selectedTensor(), "/neck/conv/Conv_output_0");

        document().select(Selection::of({nodeOf("Conv", 2)}, *snapshot().open));
        clickOn("acrossBlocks");
        QCOMPARE(plot->overview().columns.size(), 3U);
        find<QComboBox>("overviewKind")->setCurrentIndex(1);
        settle();
        QCOMPARE(plot->overview().columns.size(), 3U);
        const Overview::Column weights = plot->overview().columns[0];
        QCOMPARE(weights.first.value().values[0].high,
                 std::ranges::max(snapshot().model()[weights.tensor].weight->value().values<float>()));
    }

    void pinnedHistogramsOutlastTheirModel() {
        clickOn("trySample");
        act(Qt::Key_4);
        act(Qt::Key_P, Qt::ControlModifier);
        act(Qt::Key_P, Qt::ControlModifier | Qt::AltModifier);
        document().open(sample_ + "model.onnx", "random:2");
        settle();
        act(Qt::Key_P, Qt::ControlModifier);
        const auto titles = [&] {
            QStringList runs;
            for (const Plot::Series& series : find<Plot>("pinsPlot")->content().series)
                runs << series.title.section(" · ", 1);
            return runs.join(", ");
        };
        QCOMPARE(titles(), "pictures, INT8, random:2");
        clickOn("unpin");
        QCOMPARE(titles(), "pictures, INT8");
    }

    void anySamplesErrorLiesOverItsPicture() {
        clickOn("trySample");
        act(Qt::Key_4);
        clickTab("tensorTabs", 2);
        TensorValues read;
        const QObject receiver;
        connect(&document(), &Document::valuesRead, &receiver, [&](const TensorValues& values) { read = values; });
        find<QSpinBox>("sample")->setValue(99);
        find<QComboBox>("scale")->setCurrentText("error");
        settle();
        QVERIFY(find("onPicture")->isVisible() && find("heatMap")->isVisible());
        QCOMPARE(read.samples.at(0).picture.shape(), Shape({28, 28, 3}));
        Difference difference;
        difference.add(read.values, compute(Fn::Add, read.values, read.error));
        QCOMPARE_LT(std::abs(difference.sqnr() - snapshot().accumulatedSqnr(read.tensor).value_or(0)), 6);
    }

    void theToolBarOffersOnlyWhatTheTargetHas() {
        clickOn("trySample");
        const auto offered = [&] {
            QStringList titles;
            for (const QAction* action : find("tools")->actions())
                if (action->isCheckable() && action->isVisible()) titles << action->iconText();
            return titles;
        };
        QVERIFY(offered().contains("INT8 dyn"));
        document().edit("Change Target", withTarget(snapshot().recipe, Target::Qnn));
        settle();
        QVERIFY(offered().contains("INT8") && !offered().contains("INT8 dyn"));
        QCOMPARE(find<QAbstractButton>("target")->text(), "for QNN ▾");
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestInspecting)
#include "test_inspecting.moc"
