// Modules, the scopes that they make, and the rules that name them.
#include <QTest>

#include "core/layout/diagram.h"
#include "core/model/repeats.h"
#include "core/quant/recipe/rules.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"

namespace ql::testing {
namespace {

std::string titlesOf(const Model& model, const std::vector<NodeId>& nodes) {
    const Titles titles(model);
    std::vector<std::string> words(nodes.size());
    std::ranges::transform(nodes, words.begin(), [&](NodeId id) { return titles.nodes[id]; });
    return joinText(words);
}

std::vector<NodeId> matchedBy(const Model& model, const Rule& rule) {
    std::vector<Rule> unmatched;
    const auto chosen = applyRules(model, {.rules = {rule}}, unmatched);
    std::vector<NodeId> nodes;
    for (const NodeId id : model.nodes.ids())
        if (chosen[id] == 0) nodes.push_back(id);
    return nodes;
}

std::string boxesOf(const Model& model, const Scopes& scopes) {
    DiagramOptions options = DiagramOptions::suiting(scopes, kMainGraph);
    options.foldsScopes = true;
    std::vector<std::string> titles;
    for (const Diagram::Box& box : Diagram(model, &scopes, options).boxes) titles.push_back(box.title);
    return joinText(titles);
}

/// A chain of square products, each in the scope that is given.
Model chainOf(const std::vector<std::string>& scopes) {
    Builder net;
    TensorId last = net.input({1, 4});
    for (size_t i = 0; i < scopes.size(); ++i) last = net.node("MatMul", {last, net.constant(Dice(i).tensor({4, 4}))});
    Model model = *net.finish({last});
    for (const NodeId id : model.nodes.ids()) model[id].scope = scopes[id.index];
    return model;
}

}  // namespace

class TestModules : public QObject {
    Q_OBJECT

    const ModelPtr model_ = smallTextModel(false);

private slots:
    void pathsComeFromPyTorchsMetadata() {
        QCOMPARE(scopeFromNamespace(
                     ": Net/model: A/model.layers.0: B/model.layers.0.fc: Linear/linear: aten.linear.default"),
                 "model/layers.0/fc");
        QCOMPARE(scopeFromNamespace("_empty_nn_module_stack_from_metadata_hook: _empty/sym_size: aten.sym_size"), "");
        QCOMPARE(dottedPath("/layer1/layer1.0/downsample/downsample.1"), "layer1.0.downsample.1");
    }

    void aRuleThatNamesNoNodeNamesModules_data() {
        QTest::addColumn<QString>("pattern");
        QTest::addColumn<QString>("titles");
        QTest::addRow("each") << "*down_proj*"
                              << "model.layers.0.mlp.down_proj, model.layers.1.mlp.down_proj, "
                                 "model.layers.2.mlp.down_proj, model.layers.3.mlp.down_proj";
        QTest::addRow("a module") << "layers.1.mlp"
                                  << "model.layers.1.mlp.up_proj, model.layers.1.mlp/Relu16, model.layers.1.mlp/Mul17, "
                                     "model.layers.1.mlp.down_proj";
        QTest::addRow("a title") << "model.layers.1.mlp/Relu16" << "model.layers.1.mlp/Relu16";
        QTest::addRow("half a part") << "proj" << "";
        QTest::addRow("a name wins") << "*Relu16*" << "model.layers.1.mlp/Relu16";
    }
    void aRuleThatNamesNoNodeNamesModules() {
        QFETCH(const QString, pattern);
        QFETCH(const QString, titles);
        QCOMPARE(titlesOf(*model_, matchedBy(*model_, {Rule::By::Name, pattern.toStdString()})), titles.toStdString());
    }

    void aPatternThatMatchesANameKeepsItsMeaning() {
        Model model = chainOf({"body/mlp", "body/mlp", "head"});
        model[NodeId{2}].name = "not_the_mlp";
        QVERIFY(matchedBy(model, {Rule::By::Name, "*mlp*"}) == std::vector{NodeId{2}});
        QCOMPARE(matchedBy(model, {Rule::By::Scope, "body/mlp"}).size(), 2U);
    }

    void repeatedBlocksAndTheMaskEachFoldIntoOneBox() {
        QCOMPARE(boxesOf(*model_, Scopes(*model_)),
                 "input_ids, masks and shapes, Gather, layers.0–3 ×4, Add, MatMul, logits");
    }

    void aNodeWithoutAScopeCutsNoBlock() {
        for (const auto& [outer, loose] : {std::pair<std::string, std::string>("", ""), {"net/", "net"}}) {
            const Model model =
                chainOf({outer + "a/x", loose, outer + "a/y", outer + "b", outer + "b", outer + "c", outer + "c"});
            QCOMPARE(boxesOf(model, Scopes(model)), "t0, a, b, c, t14");
        }
    }

    void blocksWithOtherLayersDoNotRepeat() {
        const Model model = chainOf({"b.0", "b.0", "b.0", "b.1", "b.1", "b.2", "b.2", "b.3", "b.3"});
        QCOMPARE(boxesOf(model, Scopes(model)), "t0, b.0, b.1–3 ×3, t18");
    }

    void aNodeHasItsCounterpartInEveryBlock() {
        const Repeats repeats(*model_, Scopes(*model_), Titles(*model_));
        const std::vector<NodeId> third = matchedBy(*model_, {Rule::By::Name, "layers.2.mlp.up_proj"});
        QCOMPARE(repeats.rowOf(third.at(0))->title, "mlp.up_proj");
        QCOMPARE(titlesOf(*model_, repeats.inEveryBlock(third)),
                 "model.layers.0.mlp.up_proj, model.layers.1.mlp.up_proj, model.layers.3.mlp.up_proj, "
                 "model.layers.2.mlp.up_proj");
        QVERIFY(repeats.rowOf(matchedBy(*model_, {Rule::By::Name, "lm_head"}).at(0)) == nullptr);
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestModules)
#include "test_modules.moc"
