#pragma once

#include <QFont>
#include <QRectF>

#include "core/layout/diagram.h"
#include "core/layout/spatial_index.h"
#include "core/layout/strokes.h"
#include "views/snapshot.h"

namespace ql {

struct SceneOptions {
    DiagramOptions diagram;
    bool isLeftToRight = false;
    std::shared_ptr<const Outcome> exported;  // to draw the graph as it will be exported, not the source
    std::shared_ptr<const ModelSizes> sizes;  // for the edges' shapes; null for those that the model declares

    bool operator==(const SceneOptions&) const = default;
};

/// One graph, laid out, with its texts cut to fit. Any thread may make one.
class Scene {
public:
    static constexpr double kHeader = 24, kLine = 15, kPad = 8, kFrameMargin = 18;
    static constexpr double kBadgeRoom = 44;  // always reserved, so that a precision edit moves nothing

    struct Words {
        QString title, shape, conversions;
        std::vector<QString> lines;
        double shapeWidth = 0, conversionsWidth = 0;
    };

    /// Around an unfolded block. Its title runs along the flow, in a margin of kFrameMargin.
    struct Frame {
        QRectF rect;
        QString title;
        std::vector<int> strangers;  // boxes that lie within it, but are not of the block
    };

    Scene(std::shared_ptr<const OpenModel> source, SceneOptions chosen, const QFont& font);

    /// The source or its export: the one whose ids the diagram has.
    const Model& model() const { return options.exported ? options.exported->plan.model : *open->model; }
    /// The source's node that one of the diagram's stands for; invalid if there is none.
    NodeId sourceOf(NodeId id) const;
    /// The direction in which the edges lead.
    QPointF flow() const { return options.isLeftToRight ? QPointF(1, 0) : QPointF(0, 1); }
    int boxCount() const { return static_cast<int>(diagram.boxes.size()); }
    /// -1 if there is none.
    int boxOf(NodeId node) const { return diagram.boxOf.has(node) ? diagram.boxOf[node] : -1; }
    int boxAt(QPointF point) const;
    /// The first box on the main path that is no input; 0 if there is none.
    int firstLayerBox() const;
    /// Of those in a cluster smaller than `grain`, only one.
    std::vector<int> boxesIn(const QRectF& area, double grain = 0) const;
    std::vector<int> strokesIn(const QRectF& area, double grain = 0) const;

    const std::shared_ptr<const OpenModel> open;
    const SceneOptions options;
    const QFont titleFont, smallFont, badgeFont;
    const Diagram diagram;
    std::vector<Words> words;
    std::vector<QRectF> rects;
    std::vector<layout::Stroke> strokes;
    std::vector<Frame> frames;  // the outer ones first
    QRectF bounds;

private:
    std::vector<layout::Size> measure();
    /// In scene_frames.cpp.
    void addFrames();

    layout::SpatialIndex boxIndex_, strokeIndex_;
};

using ScenePtr = std::shared_ptr<const Scene>;

}  // namespace ql
