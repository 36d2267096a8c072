// ONNX's own node tests, as tests/cli/node_cases.py writes them. Each case passes, or is refused by name.
#include <QTest>

#include "core/engine/session.h"
#include "core/model/onnx_file.h"
#include "tests/support/tensors.h"
#include "tests/support/test_device.h"

namespace ql::testing {
namespace {

struct Tally {
    int plain = 0;   // cases whose inputs and outputs are all tensors of the types that NumPy has
    int passed = 0;  // of those
    std::vector<std::string> faults;
};

bool isPlain(DType type) { return type <= DType::UInt64 && isNumeric(type); }

std::vector<Tensor> loadAll(const Path& folder, std::string_view role, size_t count) {
    std::vector<Tensor> tensors;
    while (tensors.size() < count) tensors.push_back(loadTensor(folder / formatted("{}_{}.pb", role, tensors.size())));
    return tensors;
}

/// ONNX's tolerances, and two steps of BF16, which is coarser than they are.
std::string judge(const std::vector<Tensor>& got, const std::vector<Tensor>& expected) {
    for (size_t i = 0; i < got.size(); ++i) {
        const DType type = expected[i].type();
        if (const std::string problem = mismatch(got[i], expected[i], isFloat(type) ? 1e-5 : 0,
                                                 type == DType::BFloat16 ? 0x1p-6
                                                 : isFloat(type)         ? 1e-3
                                                                         : 0);
            !problem.empty())
            return formatted("output {}: {}", i, problem);
    }
    return "";
}

void runCase(const Path& folder, const Engine& engine, Tally& tally) {
    const std::string name = folder.filename().string();
    ModelPtr model;
    if (const std::string refusal = errorOf([&] { model = loadModel(folder / "model.onnx"); }); !model) {
        if (refusal.find("element type") == std::string::npos)  // the 6-bit floats are not read
            tally.faults.push_back(formatted("{}: {}", name, refusal));
        return;
    }
    std::vector<DType> types;
    for (const std::vector<TensorId>& tensors : {model->inputs(), model->outputs()})
        for (const TensorId id : tensors) types.push_back(model->typeOf(id));
    const int weight = std::ranges::all_of(types, isPlain) ? 1 : 0;
    tally.plain += weight;
    std::vector<Tensor> outputs;
    if (engine.device) engine.device->comparisons() = {};
    const std::string refusal =
        errorOf([&] { outputs = Session(*model, engine).run(loadAll(folder, "input", model->inputs().size())); });
    if (engine.device && !engine.device->comparisons().difference.empty())
        tally.faults.push_back(formatted("{}: {}", name, engine.device->comparisons().difference));
    if (!refusal.empty()) {
        if (refusal.find(" node '") == std::string::npos)
            tally.faults.push_back(formatted("{}: refused without a node's name: {}", name, refusal));
        return;
    }
    const std::string problem = judge(outputs, loadAll(folder, "output", outputs.size()));
    if (problem.empty()) {
        tally.passed += weight;
    } else if (std::ranges::none_of(model->nodes, isRandom)) {
        tally.faults.push_back(formatted("{}: {}", name, problem));
    }
}

}  // namespace

class TestBackend : public QObject {
    Q_OBJECT

private slots:
    void nodeCases_data() {
        QTest::addColumn<bool>("allowFallback");
        QTest::addColumn<bool>("onDevice");
        QTest::addColumn<int>("least");
        QTest::newRow("with ONNX Runtime") << true << false << 1802;
        QTest::newRow("native only") << false << false << 1723;
        QTest::newRow("on the test device") << true << true << 1802;
    }

    void nodeCases() {
        QFETCH(bool, allowFallback);
        QFETCH(int, least);
        QFETCH(bool, onDevice);
        const Engine engine{.allowFallback = allowFallback, .device = onDevice ? makeTestDevice() : nullptr};
        Tally tally;
        for (const auto& entry : std::filesystem::directory_iterator(qgetenv("ONNX_NODE_TESTS").toStdString()))
            runCase(entry.path(), engine, tally);
        qInfo("%d of %d cases with plain types pass", tally.passed, tally.plain);
        for (const std::string& fault : tally.faults) qWarning("%s", fault.c_str());
        QVERIFY(tally.faults.empty());
        QCOMPARE_GE(tally.passed, least);
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestBackend)
#include "test_backend.moc"
