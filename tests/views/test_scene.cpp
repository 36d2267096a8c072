#include <QAbstractItemModelTester>
#include <QTest>
#include <QXmlStreamReader>

#include "core/model/tracing.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"
#include "views/graph/scene_file.h"
#include "views/tables/outline_model.h"

namespace ql::testing {
namespace {

/// Scopes are drawn at random, so that they interleave, and folding them whole would make cycles.
std::shared_ptr<const OpenModel> randomModel(Dice& dice) {
    Builder net;
    std::vector tensors{net.input({2, 3})};
    const auto any = [&] {
        return tensors[dice.between(dice.flip() ? 0 : std::max<int64_t>(std::ssize(tensors) - 3, 0),
                                    std::ssize(tensors) - 1)];
    };
    for (int64_t count = dice.between(1, 80); count > 0; --count) {
        std::vector<TensorId> inputs(dice.between(0, 19) == 0 ? 20 : dice.between(1, 2));
        std::ranges::generate(inputs, any);
        const int64_t kind = dice.between(0, 9);
        tensors.push_back(kind == 0   ? net.node("Cast", {any()}, {{"to", int64_t{1}}})
                          : kind == 1 ? net.node("Reshape", {any(), net.node("Shape", {any()})})
                                      : net.node("Sum", inputs));
    }
    Model model = *net.finish({tensors.back()});
    std::string scope;
    for (Node& node : model.nodes) {
        if (dice.between(0, 3) == 0) scope = formatted("/{}/{}/", dice.between(0, 2), dice.between(0, 2));
        node.name = scope + node.name;
    }
    return std::make_shared<const OpenModel>(std::make_shared<const Model>(std::move(model)));
}

std::string brokenInvariant(const Scene& scene) {
    const Diagram& diagram = scene.diagram;
    std::set<std::pair<int, int>> edges;
    for (const layout::Edge& edge : diagram.edges)
        if (edge.from >= edge.to || !edges.emplace(edge.from, edge.to).second)
            return "an edge leads back, or is there twice";
    for (const NodeId id : scene.model().nodes.ids()) {
        if (scene.boxOf(id) < 0 && !(scene.options.diagram.hidesShapes && scene.model()[id].is("Shape")))
            return "a node has no box";
        for (const TensorId input : scene.model()[id].inputs) {
            const int source = scene.boxOf(scene.model()[input].producer);
            if (source >= 0 && scene.boxOf(id) >= 0 && source != scene.boxOf(id) &&
                !edges.contains({source, scene.boxOf(id)}))
                return "an edge is missing";
        }
    }
    for (int box = 0; box < scene.boxCount(); ++box) {
        const QRectF inside = scene.rects[box].adjusted(0.01, 0.01, -0.01, -0.01);
        if (!scene.bounds.contains(inside) || scene.boxAt(inside.center()) != box) return "a box cannot be found";
        if (std::ranges::count_if(scene.rects, [&](const QRectF& other) { return other.intersects(inside); }) != 1)
            return "boxes overlap";
        for (const layout::Stroke& stroke : scene.strokes)
            if (QRectF(QPointF(stroke.from.x, stroke.from.y), QPointF(stroke.to.x, stroke.to.y))
                    .normalized()
                    .adjusted(-1e-3, -1e-3, 1e-3, 1e-3)
                    .intersects(inside))
                return "an edge passes through a box";
    }
    return "";
}

}  // namespace

class TestScene : public QObject {
    Q_OBJECT

private slots:
    void aCacheIsOneBoxOnEachSide() {
        Builder net;
        TensorId stream = net.input({1, 4});
        std::vector<TensorId> pasts;
        std::vector<TensorId> outputs;
        for (int layer = 0; layer < 8; ++layer) {
            outputs.push_back(net.node("Add", {stream, pasts.emplace_back(net.input({1, 4}))}));
            stream = net.node("Relu", {outputs.back()});
        }
        outputs.push_back(stream);
        Model model = *net.finish(outputs);
        for (size_t i = 0; i < pasts.size(); ++i) {
            model[pasts[i]].name = formatted("past.{}.key", i);
            model[outputs[i]].name = formatted("present.{}.key", i);
        }
        const auto portsOf = [&](bool folds) {
            std::vector<std::string> titles;
            for (const Diagram::Box& box : Diagram(model, nullptr, {.foldsPorts = folds}).boxes)
                if (box.nodes.empty()) titles.push_back(box.title);
            return titles;
        };
        const std::vector<std::string> folded = portsOf(true);
        QCOMPARE(folded.size(), 4U);
        QVERIFY(folded[0] == "past.* ×8" && folded[2] == "present.* ×8");
        QCOMPARE(portsOf(false).size(), 18U);
    }

    void randomModelsKeepTheInvariantsHoweverTheyAreShown() {
        for (int seed = 0; seed < 200; ++seed) {
            Dice dice(seed);
            const auto open = randomModel(dice);
            SceneOptions options{{kMainGraph, dice.between(0, 3) > 0, {}, dice.flip(), dice.flip()}, dice.flip()};
            for (const ScopeId scope : open->scopes.all.ids())
                if (dice.flip()) options.diagram.unfolded.insert(scope);
            const std::string problem = brokenInvariant(Scene(open, options, {}));
            QVERIFY2(problem.empty(), formatted("seed {}: {}", seed, problem).c_str());
        }
    }

    void theIndexFindsWhatASearchDoes() {
        Dice dice(1);
        for (int round = 0; round < 100; ++round) {
            const auto any = [&] {
                const auto number = [&](int greatest) { return static_cast<double>(dice.between(0, greatest)); };
                return layout::Rect{number(1000), number(1000), number(200), number(200)};
            };
            std::vector<layout::Rect> rects(round * 3UL);
            std::ranges::generate(rects, any);
            const layout::Rect area = any();
            std::vector<int> expected;
            for (int i = 0; i < std::ssize(rects); ++i)
                if (std::max(rects[i].x, area.x) <= std::min(rects[i].x + rects[i].width, area.x + area.width) &&
                    std::max(rects[i].y, area.y) <= std::min(rects[i].y + rects[i].height, area.y + area.height))
                    expected.push_back(i);
            QVERIFY(std::ranges::is_permutation(layout::SpatialIndex(rects).find(area), expected));
        }
    }

    void theOutlineIsASoundModelThatHoldsEachNodeOnce() {
        OutlineModel outline;
        const QAbstractItemModelTester tester(&outline);
        for (int seed = 0; seed < 10; ++seed) {
            Dice dice(seed);
            const auto open = randomModel(dice);
            outline.show({open});
            std::vector<NodeId> nodes;
            for (int row = 0; row < outline.rowCount({}); ++row)
                std::ranges::copy(outline.nodesAt(outline.index(row, 0, {})), std::back_inserter(nodes));
            QVERIFY(std::ranges::is_permutation(nodes, open->layers));
            for (const NodeId id : nodes) QVERIFY(outline.nodesAt(outline.indexOf({id})) == std::vector{id});
        }
    }

    void anUnfoldedBlockIsFramed() {
        const auto open = std::make_shared<const OpenModel>(smallTextModel(false));
        const ScopeId repeat = open->repeats.tables().at(0).scope;
        const ScopeId block = open->scopes[repeat].children[1];
        SceneOptions options{DiagramOptions::suiting(open->scopes, kMainGraph)};
        options.diagram.foldsScopes = true;
        options.diagram.unfolded.insert({repeat, block});
        const Scene scene(open, options, {});
        QCOMPARE(scene.frames.size(), 2U);
        QCOMPARE(scene.frames[0].title + ", " + scene.frames[1].title, "layers.0–3 ×4, layers.1");
        QVERIFY(scene.frames[0].rect.contains(scene.frames[1].rect) && scene.bounds.contains(scene.frames[0].rect));
        for (const NodeId id : open->scopes.nodesIn(block))
            QVERIFY(scene.frames[1].rect.contains(scene.rects[scene.boxOf(id)]));
        QCOMPARE(scene.words[scene.firstLayerBox()].title, "Gather · embed_tokens");
    }

    void tracingFollowsEdgesOneWay() {
        Builder net;
        const TensorId first = net.node("Relu", {net.input({2})});
        const TensorId left = net.node("Neg", {first});
        const OpenModel open(net.finish({net.node("Add", {left, net.node("Relu", {first})})}));
        const auto traced = [&](int node, Trace how) {
            std::set<int> found;
            for (const NodeId id : trace(*open.model, open.uses, open.constant, {{node}}, how)) found.insert(id.index);
            return found;
        };
        QCOMPARE(traced(1, Trace::Upstream), (std::set{0, 1}));
        QCOMPARE(traced(1, Trace::Downstream), (std::set{1, 3}));
        QCOMPARE(traced(0, Trace::Consumers), (std::set{1, 2}));
        QCOMPARE(traced(3, Trace::Producers), (std::set{1, 2}));
        QCOMPARE(traced(0, Trace::SameOperator), (std::set{0, 2}));
    }

    void namesStayTextInAnSvg() {
        Builder net;
        const auto open =
            std::make_shared<const OpenModel>(net.finish({net.node("<a>&\x01", {net.input({2})}, {}, "made.up")}));
        const Scene scene(open, {}, {});
        QXmlStreamReader reader(
            QByteArray::fromStdString(sceneFile(scene, {scene, {open}, Colouring::Family}, "graph.svg")));
        QString words;
        while (!reader.atEnd())
            if (reader.readNext() == QXmlStreamReader::Characters) words += reader.text();
        QVERIFY2(!reader.hasError() && words.contains("<a>&"), qPrintable(reader.errorString()));
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestScene)
#include "test_scene.moc"
