#include <QAbstractItemModelTester>
#include <QLineEdit>
#include <QPainter>
#include <QTest>

#include "core/capture/capture.h"
#include "core/model/onnx_file.h"
#include "tests/support/plans.h"
#include "views/elider.h"
#include "views/plots/heat_map.h"
#include "views/tables/layers_table.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql::testing {

class TestTables : public QObject {
    Q_OBJECT

private slots:
    void numbersStayShort() {
        QCOMPARE(numberText(-0.0), "0");
        QCOMPARE(numberText(9999.7), "10000");
        QCOMPARE(numberText(-27243.6), "-27244");
        QCOMPARE(numberText(-3.4028e38), "-3.403e+38");
    }

    void rowsSortFilterAndKeepTheirMarks() {
        const std::vector<std::optional<double>> figures{3, std::nullopt, -1.25, 2};
        const QStringList names{"=a", "b,\"c\"", "d", "e"};
        RowsView view("rows", {{"Name", 9, [&](int item) { return names[item]; }},
                               {"Figure", 9, {}, [&](int item) { return figures[item]; }, numberText}});
        const QAbstractItemModelTester tester(&view.rows());
        view.rows().setCount(4);
        view.markItems({3});
        view.sortByColumn(1, Qt::DescendingOrder);
        QCOMPARE(view.rows().items(), (std::vector{0, 3, 2, 1}));
        QCOMPARE(view.selectionModel()->selectedRows().at(0).row(), 1);
        view.sortByColumn(1, Qt::AscendingOrder);
        view.rows().setFilter([](int item) { return item != 3; });
        QCOMPARE(view.rows().csv(), "Name,Figure\nd,-1.25\n'=a,3\n\"b,\"\"c\"\"\",\n");
        view.rows().setCount(1);
        QCOMPARE(view.rows().items(), std::vector{0});
    }

    void layersShowEachStageOfTheWork() {
        const std::string folder = qgetenv("QUANTLENS_SOURCE").toStdString() + "/resources/sample/";
        const ModelPtr model = loadModel(folder + "model.onnx");
        const Samples samples = openSamples(model, {.source = folder + "images.npz", .limit = 4});
        LayersTable layers;
        layers.show();
        RowsModel& rows = layers.findChild<RowsView*>()->rows();
        const QAbstractItemModelTester tester(&rows);
        const auto cell = [&](const char* title) {
            const auto column =
                std::ranges::find(rows.columns(), title, &RowsModel::Column::title) - rows.columns().begin();
            return rows.index(1, static_cast<int>(column)).data().toString();
        };

        Snapshot snapshot{std::make_shared<OpenModel>(model)};
        layers.present(snapshot, {});
        QCOMPARE(cell("Max"), "");

        const TensorId output = (*model)[snapshot.open->layers[1]].output();
        const auto plain = std::make_shared<const Plan>(unquantizedPlan(model));
        snapshot.run = std::make_shared<RunResult>(std::make_shared<Records>(capture(*plain, samples, {}, {}).records));
        layers.present(snapshot, {});
        QCOMPARE(cell("Max"), numberText(snapshot.records()->tensors[output].statistics.max));

        for (const auto& [milliseconds, shown] : {std::pair(0.25, "0.250"), {0.0, ""}}) {  // 0: it never ran
            RunResult timed = *snapshot.run;
            timed.milliseconds = IdVector<NodeId, double>(model->nodes.size(), milliseconds);
            snapshot.run = std::make_shared<RunResult>(timed);
            layers.present(snapshot, {});
            QCOMPARE(cell("ms"), shown);
        }

        const auto plan =
            std::make_shared<const Plan>(quantizeModel(model, {.base = Precision::Bf16}, snapshot.records(), {}));
        snapshot.outcome = std::make_shared<Outcome>(*plan);
        snapshot.comparison = std::make_shared<Comparison>(
            compareRuns(*liveRun("a", plain, samples, {}), *liveRun("b", plan, samples, {}), {}));
        layers.present(snapshot, {});
        QCOMPARE(cell("Precision"), "BF16");
        QCOMPARE(cell("Accumulated"), sqnrText(snapshot.comparison->find(output)->accumulated.sqnr()));

        for (const auto& [words, count] : {std::pair("op:gemm", 1),
                                           {"op:Gem", 0},
                                           {"tensor:logits", 1},
                                           {"re:^/block[13]/Add$", 2},
                                           {"re:(", 0},
                                           {"/STEM/", 2}}) {
            layers.findChild<QLineEdit*>()->setText(words);
            QVERIFY2(rows.rowCount({}) == count, formatted("{}: {}", words, rows.rowCount({})).c_str());
        }
    }

    void namesAreElidedWhereTheyAreAlike() {
        QStringList names;
        for (int block = 0; block < 30; ++block)
            for (const char* layer : {"up_proj", "down_proj"})
                names << QString("/model/decoder/layers.%1/mlp/%2/MatMul").arg(block).arg(layer);
        const Elider elider(names);
        const QFontMetrics metrics(QFont{});
        const int width = metrics.horizontalAdvance("…29…down_proj…") + 4;
        QSet<QString> fitted;
        for (const QString& name : names) fitted << elider.fit(name, metrics, width);
        QCOMPARE(fitted.size(), names.size());
        QVERIFY(fitted.contains("…29…down_proj…"));
        QCOMPARE(elider.fit(names[0], metrics, 10'000), names[0]);
    }

    void aCommonPartStaysIfItAloneTellsTwoNamesApart() {
        QStringList names;
        for (const char* stage : {"first", "second", "third"})
            for (const char* block : {"0", "1"}) names << QString("/%1/%1.%2/Conv").arg(stage, block);
        const QFontMetrics metrics(QFont{});
        QCOMPARE(Elider(names).fit(names[1], metrics, metrics.horizontalAdvance("…first.1…") + 2), "…first.1…");
    }

    void aHeatMapShowsOneOutlierAmongMillions() {
        std::vector<float> values(1000UL * 1000, 0.01F);
        values[333'777] = -8;
        HeatMap map;
        map.setMatrix(Tensor::of(values, {1000, 1000}));
        map.setScale(HeatMap::Scale::Magnitudes);
        QImage picture(200, 222, QImage::Format_RGB32);
        picture.fill(Qt::white);
        QPainter painter(&picture);
        map.paintInto(painter, picture.rect());
        QCOMPARE(map.legend().cold + " to " + map.legend().hot, "≤ 0.01 to 8");
        QCOMPARE(picture.pixel(777 / 5, 333 / 5), heatColour(1));
        QCOMPARE(picture.pixel(20, 20), heatColour(0));
    }

    void namesStayText() { QVERIFY(!plainTooltip("<img src=x>").contains("<img")); }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestTables)
#include "test_tables.moc"
