#include <QTest>

#include "core/layout/layout.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

using namespace layout;

bool overlap(const Rect& a, const Rect& b) {
    return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

std::string brokenInvariant(const Drawing& drawing, const std::vector<Edge>& edges) {
    const std::vector<Rect>& boxes = drawing.boxes;
    for (size_t i = 0; i < boxes.size(); ++i) {
        if (boxes[i].x < drawing.bounds.x - 1e-6 ||
            boxes[i].x + boxes[i].width > drawing.bounds.x + drawing.bounds.width + 1e-6)
            return formatted("box {} is out of bounds", i);
        for (size_t k = 0; k < i; ++k)
            if (overlap(boxes[i], boxes[k])) return formatted("boxes {} and {} overlap", k, i);
    }
    for (size_t i = 0; i < edges.size(); ++i) {
        const std::vector<Point>& route = drawing.routes[i];
        const Rect& from = boxes[edges[i].from];
        const Rect& to = boxes[edges[i].to];
        if (route.front().y != from.y + from.height || route.back().y != to.y || route.back().x < to.x ||
            route.back().x > to.x + to.width)
            return formatted("edge {} misses its boxes", i);
        for (size_t k = 1; k < route.size(); ++k) {
            const Rect leg{std::min(route[k - 1].x, route[k].x), route[k - 1].y, std::abs(route[k].x - route[k - 1].x),
                           route[k].y - route[k - 1].y};
            if (leg.height < 0 || std::ranges::any_of(boxes, [&](const Rect& box) { return overlap(leg, box); }))
                return formatted("edge {} goes up, or through a box", i);
        }
    }
    return "";
}

}  // namespace

class TestLayout : public QObject {
    Q_OBJECT

private slots:
    void randomGraphsKeepTheInvariants() {
        for (int seed = 0; seed < 300; ++seed) {
            Dice dice(seed);
            std::vector<Size> sizes(dice.between(1, 70));
            std::vector<Edge> edges;
            for (int box = 0; box < std::ssize(sizes); ++box) {
                sizes[box] = {static_cast<double>(dice.between(30, 200)), static_cast<double>(dice.between(20, 90))};
                for (int64_t source = box > 0 ? dice.between(0, 3) : 0; source > 0; --source)
                    edges.push_back(
                        {static_cast<int>(dice.between(dice.flip() ? 0 : std::max(box - 3, 0), box - 1)), box});
            }
            const std::string problem = brokenInvariant(arrange(sizes, edges), edges);
            QVERIFY2(problem.empty(), formatted("seed {}: {}", seed, problem).c_str());
        }
    }

    void aResidualRunsBesideAStraightTrunk() {
        const Drawing drawing = arrange(std::vector<Size>(5, {100, 20}), {{0, 1}, {1, 2}, {2, 3}, {0, 3}, {3, 4}});
        for (const Rect& box : drawing.boxes) QCOMPARE(box.x, -50.0);
        QCOMPARE_LT(drawing.bounds.width, 140);
    }

    void aTensorThatEveryBlockReadsHasOneTrunk() {
        constexpr int kBoxes = 20000;
        std::vector<Edge> edges{{0, 1}};
        for (int box = 2; box < kBoxes; ++box) edges.insert(edges.end(), {{box - 1, box}, {0, box}});
        const Drawing drawing = arrange(std::vector<Size>(kBoxes, {100, 20}), edges);
        QCOMPARE_LT(drawing.bounds.width, 140);
        QCOMPARE_LE(drawing.routes.back().size(), 5U);
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestLayout)
#include "test_layout.moc"
