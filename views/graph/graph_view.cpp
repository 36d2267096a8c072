#include "views/graph/graph_view.h"

#include <QPainter>

#include "views/graph/scene_painter.h"
#include "views/theme.h"

namespace ql {

GraphView::GraphView() {
    setObjectName("graph");
    setAccessibleName("Graph");
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMinimumSize(240, 140);
}

void GraphView::setScene(ScenePtr scene, Tint tint) {
    if (!scene || !scene_ || scene->open != scene_->open) selection_ = {};
    scene_ = std::move(scene);
    drag_ = Drag::None;
    setTint(std::move(tint));
    if (!scene_) return;
    select(selection_);
    // A graph that nearly fits is shown whole.
    constexpr double kLeastLegible = 0.65;
    fit();
    if (camera_.zoom >= kLeastLegible || scene_->boxCount() == 0) return;
    // Else the view starts at the first layer: at the graph's own start, if that shows the layer too.
    const bool fitsAcross =
        scene_->options.isLeftToRight ? scene_->bounds.height() <= height() : scene_->bounds.width() <= width();
    const int first = scene_->firstLayerBox();
    const QPointF across = flow().transposed();
    const QPointF middle =
        across * QPointF::dotProduct(across, (fitsAcross ? scene_->bounds : scene_->rects[first]).center());
    setCamera({middle - flow() * 1e12, 1});
    const double ahead = QPointF::dotProduct(flow(), scene_->rects[first].center() + QPointF(width(), height()) * 0.3);
    if (!isInView(first)) moveTo(middle + flow() * ahead);
}

void GraphView::setTint(Tint tint) {
    tint_ = std::move(tint);
    minimap_ = {};
    update();
}

void GraphView::select(const Selection& selection) {
    selection_ = selection;
    if (!scene_) return;
    marked_.assign(scene_->boxCount(), false);
    current_ = -1;
    for (const NodeId node : selection_.nodes)
        if (scene_->boxOf(node) >= 0) marked_[current_ = scene_->boxOf(node)] = true;
    for (int box = 0; box < scene_->boxCount() && selection_.nodes.empty() && selection_.tensor.valid(); ++box)
        if (scene_->diagram.boxes[box].nodes.empty() && scene_->diagram.boxes[box].tensor == selection_.tensor)
            marked_[current_ = box] = true;
    update();
}

QTransform GraphView::transform() const {
    // Whole pixels keep lines and text sharp.
    const auto& [centre, zoom] = camera_;
    return {zoom,
            0,
            0,
            zoom,
            std::round(width() / 2.0 - centre.x() * zoom),
            std::round(height() / 2.0 - centre.y() * zoom)};
}

QRect GraphView::rectOf(NodeId node) const {
    return !scene_ || scene_->boxOf(node) < 0 ? QRect()
                                              : transform().mapRect(scene_->rects[scene_->boxOf(node)]).toRect();
}

/// Along the flow, the graph's ends stay at the view's edges; across it, they may come to the middle.
void GraphView::moveTo(QPointF centre) {
    if (!scene_) return;
    const QRectF bounds = scene_->bounds;
    const QSizeF half = (QSizeF(size()) / camera_.zoom).boundedTo(bounds.size()) / 2;
    const QPointF margin(half.width() * flow().x(), half.height() * flow().y());
    camera_.centre = {std::max(bounds.left() + margin.x(), std::min(centre.x(), bounds.right() - margin.x())),
                      std::max(bounds.top() + margin.y(), std::min(centre.y(), bounds.bottom() - margin.y()))};
    update();
}

void GraphView::setCamera(Camera camera) {
    constexpr double kClosest = 4;
    if (!scene_) return;
    const double whole = std::min({1.0, width() / scene_->bounds.width(), height() / scene_->bounds.height()});
    camera_.zoom = std::clamp(camera.zoom, whole, kClosest);
    moveTo(camera.centre);
}

void GraphView::zoomAt(QPointF position, double zoom) {
    const QPointF offset = position - QRectF(rect()).center();
    const QPointF fixed = camera_.centre + offset / camera_.zoom;
    setCamera({fixed, zoom});
    moveTo(fixed - offset / camera_.zoom);
}

void GraphView::fit() {
    if (scene_) setCamera({scene_->bounds.center(), 0});
}

void GraphView::reveal(int box) {
    if (!isInView(box)) moveTo(scene_->rects[box].center());
}

QRect GraphView::minimapRect() const {
    const double slack = 2 / camera_.zoom;
    if (visibleRect().adjusted(-slack, -slack, slack, slack).contains(scene_->bounds)) return {};
    const QSizeF room =
        scene_->options.isLeftToRight ? QSizeF(width() - 20, 70) : QSizeF(std::min(130, width() / 6), height() - 20);
    const QSize size = scene_->bounds.size().scaled(room, Qt::KeepAspectRatio).toSize().expandedTo({40, 40});
    return {QPoint(width() - size.width() - 10, 10), size};
}

/// A deep, narrow graph is stretched sideways, or it would be a line.
QTransform GraphView::minimapTransform() const {
    const QRectF bounds = scene_->bounds;
    const QRect map = minimapRect();
    return QTransform::fromTranslate(-bounds.left(), -bounds.top()) *
           QTransform::fromScale(map.width() / bounds.width(), map.height() / bounds.height());
}

void GraphView::paintMinimap(QPainter& painter) {
    const QRect map = minimapRect();
    if (map.isEmpty()) return;
    const QTransform scale = minimapTransform();
    if (const QSize pixels = map.size() * devicePixelRatioF(); minimap_.size() != pixels) {
        minimap_ = QPixmap(pixels);
        minimap_.fill(theme().base);
        QPainter inner(&minimap_);
        ScenePainter{*scene_, tint_, std::vector<bool>(marked_.size())}.paint(
            inner, scale * QTransform::fromScale(devicePixelRatioF(), devicePixelRatioF()), minimap_.rect());
    }
    painter.drawPixmap(map, minimap_);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(theme().border);
    painter.drawRect(map);
    painter.setPen(theme().accent);
    painter.setBrush(translucent(theme().accent, 40));
    painter.drawRect(scale.mapRect(visibleRect()).translated(map.topLeft()) & QRectF(map));
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().canvas);
    if (!scene_) {
        painter.setPen(theme().faint);
        painter.drawText(rect(), Qt::AlignCenter, "Laying the graph out…");
        return;
    }
    ScenePainter{*scene_, tint_, marked_}.paint(painter, transform(), rect());
    if (drag_ == Drag::Band) {
        painter.setPen(QPen(theme().accent, 1, Qt::DashLine));
        painter.drawRect(QRectF(pressed_, pointer_).normalized());
    }
    paintMinimap(painter);
}

}  // namespace ql
