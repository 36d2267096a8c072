// The frames that a Scene has around its unfolded blocks.
#include "views/graph/scene.h"

namespace ql {

void Scene::addFrames() {
    constexpr size_t kMostFrames = 200;
    constexpr double kRoomForRank = 30;
    const Scopes& scopes = open->scopes;
    if (!options.diagram.foldsScopes || options.exported || options.diagram.unfolded.size() > kMostFrames) return;
    // A module that holds most of the graph would only frame the view.
    const auto isFramed = [&](ScopeId id) { return scopes[id].repeats || !scopes.holdsMost(id); };
    const auto scopeAround = [&](int index) {
        const Diagram::Box& box = diagram.boxes[index];
        ScopeId around = box.nodes.empty() ? ScopeId() : scopes.of[box.nodes.front()];
        for (ScopeId outer = around; outer.valid() && scopes[outer].parent.valid(); outer = scopes[outer].parent)
            if (!options.diagram.unfolded.contains(outer)) around = scopes[outer].parent;
        return around;
    };
    const bool turns = options.isLeftToRight;
    const QMarginsF around = turns ? QMarginsF(6, 12, 6, 6) : QMarginsF(kRoomForRank, 6, 6, 6);
    const QMarginsF margin = turns ? QMarginsF(3, kFrameMargin, 3, 5) : QMarginsF(kFrameMargin, 3, 5, 3);
    std::map<ScopeId, QRectF> areas;
    for (int index = 0; index < boxCount(); ++index) {
        QRectF area = rects[index] + around;
        for (ScopeId id = scopeAround(index); id.valid() && scopes[id].parent.valid(); id = scopes[id].parent)
            if (isFramed(id)) areas[id] |= (area += margin);
    }
    for (const auto& [scope, area] : areas) {
        Frame& frame = frames.emplace_back(area, qt(scopes.titleOf(scope)).simplified().left(80), boxesIn(area));
        std::erase_if(frame.strangers, [&, own = scope](int index) {
            ScopeId id = scopeAround(index);
            while (id.valid() && id != own) id = scopes[id].parent;
            return id.valid();
        });
        bounds |= area.adjusted(-8, -8, 8, 8);
    }
    std::ranges::stable_sort(frames, std::greater(),
                             [](const Frame& frame) { return frame.rect.width() * frame.rect.height(); });
}

}  // namespace ql
