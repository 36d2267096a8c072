#include <QAbstractItemModelTester>
#include <QTest>

#include "core/capture/capture.h"
#include "core/model/onnx_file.h"
#include "views/tables/layers_model.h"
#include "views/wording.h"

namespace ql::testing {

class TestLayersModel : public QObject {
    Q_OBJECT

private slots:
    void showsEachStageOfTheWork() {
        const std::string folder = qgetenv("QUANTLENS_SOURCE").toStdString() + "/resources/sample/";
        const ModelPtr model = loadModel(folder + "model.onnx");
        const Samples samples = openSamples(model, {.source = folder + "images.npz", .limit = 4});
        LayersModel layers;
        const QAbstractItemModelTester tester(&layers);
        const auto cell = [&](int column) { return layers.index(1, column).data().toString(); };

        Snapshot snapshot{std::make_shared<OpenModel>(model)};
        layers.show(snapshot);
        QCOMPARE(cell(LayersModel::kMax), "");

        const TensorId output = (*model)[layers.nodeAt(1)].output();
        snapshot.records = std::make_shared<Records>(capture(lower(model, {}, nullptr, {}), samples, {}, {}).records);
        layers.show(snapshot);
        QCOMPARE(cell(LayersModel::kMax), numberText(snapshot.records->tensors[output].statistics.max));

        snapshot.lowered =
            std::make_shared<Lowered>(lower(model, {.base = Precision::Bf16}, snapshot.records.get(), {}));
        snapshot.preview = std::make_shared<Preview>(preview(*snapshot.lowered, samples, {}, {.watched = {output}}));
        layers.show(snapshot);
        QCOMPARE(cell(LayersModel::kPrecision), "BF16");
        QCOMPARE(cell(LayersModel::kAccumulated), sqnrText(snapshot.preview->accumulated[output].sqnr()));
    }

    void namesStayText() { QVERIFY(!plainTooltip("<img src=x>").contains("<img")); }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestLayersModel)
#include "test_layers_model.moc"
