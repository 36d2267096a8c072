#include "views/graph/graph_view.h"

#include <QPainter>
#include <numeric>

#include "views/theme.h"
#include "views/wording.h"

namespace ql {

GraphView::GraphView() {
    setObjectName("graph");
    setAccessibleName("Graph");
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMinimumSize(240, 160);
}

void GraphView::show(const Snapshot& snapshot) {
    const bool isNew = snapshot.open != snapshot_.open;
    snapshot_ = snapshot;
    minimap_ = {};
    if (isNew) {
        selection_ = {};
        openGraph(kMainGraph);
    }
    update();
}

void GraphView::openGraph(GraphId graph) {
    graph_ = graph;
    scene_ = Scene(snapshot_.model(), graph, font());
    minimap_ = {};
    zoom_ = 1;
    markSelection();
    moveTo({scene_.boxCount() > 0 ? scene_.rectOf(0).center().x() : 0, -HUGE_VAL});
    emit graphOpened();
}

void GraphView::markSelection() {
    marked_.assign(scene_.boxCount(), false);
    current_ = -1;
    for (const NodeId node : selection_.nodes)
        if (scene_.boxOf(node) >= 0) marked_[current_ = scene_.boxOf(node)] = true;
    for (int box = 0; box < scene_.boxCount() && selection_.nodes.empty(); ++box)
        if (!scene_.diagram().boxes[box].node.valid() && scene_.diagram().boxes[box].tensor == selection_.tensor)
            marked_[current_ = box] = true;
    update();
}

void GraphView::select(const Selection& selection) {
    const bool isNew = selection.nodes != selection_.nodes;
    selection_ = selection;
    if (isNew && !selection.nodes.empty() && snapshot_.model()[selection.nodes.back()].graph != graph_)
        openGraph(snapshot_.model()[selection.nodes.back()].graph);
    markSelection();
    if (isNew && current_ >= 0) reveal(current_);
}

void GraphView::choose(const std::vector<int>& boxes, bool toggles) {
    Selection next{toggles ? selection_.nodes : std::vector<NodeId>()};
    for (const int index : boxes) {
        const Diagram::Box& box = scene_.diagram().boxes[index];
        if (!box.node.valid()) {
            next.tensor = box.tensor;
        } else if (!toggles || !marked_[index]) {
            next.nodes.push_back(box.node);
        } else if (boxes.size() == 1) {
            std::erase(next.nodes, box.node);
        }
    }
    if (!next.nodes.empty()) next.tensor = snapshot_.open->resultOf(next.nodes.back());
    selection_ = next;
    markSelection();
    emit selected(next);
}

void GraphView::selectAll() {
    std::vector<int> boxes(scene_.boxCount());
    std::iota(boxes.rbegin(), boxes.rend(), 0);
    choose(boxes, false);
}

void GraphView::setColouring(Colouring colouring) {
    colouring_ = colouring;
    minimap_ = {};
    update();
}

QTransform GraphView::transform() const {
    // Whole pixels keep lines and text sharp.
    return {zoom_,
            0,
            0,
            zoom_,
            std::round(width() / 2.0 - centre_.x() * zoom_),
            std::round(height() / 2.0 - centre_.y() * zoom_)};
}

QRect GraphView::rectOf(NodeId node) const {
    return scene_.boxOf(node) < 0 ? QRect() : transform().mapRect(scene_.rectOf(scene_.boxOf(node))).toRect();
}

void GraphView::moveTo(QPointF centre) {
    const QRectF bounds = scene_.bounds();
    const double margin = std::min(height() / zoom_, bounds.height()) / 2;
    centre_ = {std::clamp(centre.x(), bounds.left(), bounds.right()),
               std::max(bounds.top() + margin, std::min(centre.y(), bounds.bottom() - margin))};
    update();
}

void GraphView::zoomAt(QPointF position, double zoom) {
    constexpr double kClosest = 4;
    const double whole = std::min({1.0, width() / scene_.bounds().width(), height() / scene_.bounds().height()});
    const QPointF offset = position - QRectF(rect()).center();
    const QPointF fixed = centre_ + offset / zoom_;
    zoom_ = std::clamp(zoom, whole, kClosest);
    moveTo(fixed - offset / zoom_);
}

void GraphView::fit() {
    zoomAt({}, 0);
    moveTo(scene_.bounds().center());
}

void GraphView::reveal(int box) {
    if (!visibleRect().contains(scene_.rectOf(box))) moveTo(scene_.rectOf(box).center());
}

QRectF GraphView::minimapRect() const {
    if (visibleRect().adjusted(-2 / zoom_, -2 / zoom_, 2 / zoom_, 2 / zoom_).contains(scene_.bounds())) return {};
    const QSizeF size =
        scene_.bounds().size().scaled(150, height() - 20, Qt::KeepAspectRatio).expandedTo({44, 44}).toSize();
    return {QPointF(width() - size.width() - 10, 10), size};
}

/// A deep, narrow graph is stretched sideways, or it would be a line.
QTransform GraphView::minimapTransform() const {
    const QRectF bounds = scene_.bounds();
    const QRectF map = minimapRect();
    return QTransform::fromTranslate(-bounds.left(), -bounds.top()) *
           QTransform::fromScale(map.width() / bounds.width(), map.height() / bounds.height());
}

void GraphView::paintMinimap(QPainter& painter) {
    const QRectF map = minimapRect();
    if (map.isEmpty()) return;
    const QTransform scale = minimapTransform();
    if (minimap_.size() != (map.size() * devicePixelRatioF()).toSize()) {
        minimap_ = QPixmap((map.size() * devicePixelRatioF()).toSize());
        minimap_.setDevicePixelRatio(devicePixelRatioF());
        minimap_.fill(theme().base);
        QPainter inner(&minimap_);
        inner.setTransform(scale);
        scene_.paint(inner, scene_.bounds(), std::min(scale.m22(), 0.3),
                     {snapshot_, std::vector<bool>(marked_.size()), colouring_});
    }
    painter.drawPixmap(map.topLeft(), minimap_);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(theme().border);
    painter.drawRect(map);
    QColor tint = theme().accent;
    painter.setPen(tint);
    tint.setAlpha(40);
    painter.setBrush(tint);
    painter.drawRect(scale.mapRect(visibleRect()).translated(map.topLeft()) & map);
}

void GraphView::paintLegend(QPainter& painter) const {
    if (colouring_ != Colouring::Error) return;
    const int line = fontMetrics().height();
    const QString title = snapshot_.preview ? "SQNR against FP32" : "Run, then lower a node";
    const QRect frame(10, height() - 2 * line - 38, fontMetrics().horizontalAdvance(title) + 44, 2 * line + 28);
    painter.setPen(theme().border);
    painter.setBrush(theme().base);
    painter.drawRect(frame);
    const QRect inside = frame.adjusted(8, 6, -8, -6);
    for (int x = 0; x < inside.width(); ++x)
        painter.fillRect(inside.left() + x, inside.top() + line + 3, 1, 10,
                         errorColour(std::lerp(kErrorScale.low, kErrorScale.high, 1.0 * x / inside.width())));
    painter.setPen(theme().text);
    painter.drawText(inside, Qt::AlignTop | Qt::AlignLeft, title);
    painter.drawText(inside, Qt::AlignBottom | Qt::AlignLeft, "≤ " + numberText(kErrorScale.low) + " dB");
    painter.drawText(inside, Qt::AlignBottom | Qt::AlignRight, "≥ " + numberText(kErrorScale.high) + " dB");
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().canvas);
    if (!snapshot_.open) return;
    painter.save();
    painter.setTransform(transform());
    scene_.paint(painter, visibleRect(), zoom_, {snapshot_, marked_, colouring_});
    painter.restore();
    if (drag_ == Drag::Band) {
        painter.setPen(QPen(theme().accent, 1, Qt::DashLine));
        painter.drawRect(QRectF(pressed_, pointer_).normalized());
    }
    paintMinimap(painter);
    paintLegend(painter);
}

}  // namespace ql
