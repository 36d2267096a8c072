// How GraphView answers the mouse and the keyboard.
#include <QApplication>
#include <QHelpEvent>
#include <QToolTip>

#include "views/graph/graph_view.h"
#include "views/wording.h"

namespace ql {

QString GraphView::describe(int box) const {
    const Diagram::Box& shown = scene_->diagram.boxes[box];
    if (shown.scope.valid()) return qt(scene_->open->scopes.pathOf(shown.scope)) + "\nDouble-click to unfold";
    if (shown.ports > 0) return qt(shown.title) + "\nDouble-click to show each";
    if (shown.nodes.empty()) return qt(shown.title + "\n" + scene_->model()[shown.tensor].type.describe());
    return qt(scene_->open->labels.has(shown.node()) ? scene_->open->titles.nodes[shown.node()]
                                                     : scene_->model()[shown.node()].name);
}

bool GraphView::event(QEvent* event) {
    if (!scene_) return event->isInputEvent() || QWidget::event(event);
    if (event->type() == QEvent::Resize) {
        const QSize old = static_cast<QResizeEvent*>(event)->oldSize();  // the edge where the graph starts stays put
        const QPointF growth((width() - old.width()) * flow().x(), (height() - old.height()) * flow().y());
        moveTo(camera_.centre + (old.isValid() ? growth / (2 * camera_.zoom) : QPointF()));
    } else if (event->type() == QEvent::NativeGesture) {
        const auto* gesture = static_cast<QNativeGestureEvent*>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture)
            zoomAt(gesture->position(), camera_.zoom * (1 + gesture->value()));
        if (gesture->gestureType() == Qt::PanNativeGesture) moveTo(camera_.centre - gesture->delta() / camera_.zoom);
    } else if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const int box = boxAt(help->pos());
        QToolTip::showText(help->globalPos(), box >= 0 ? plainTooltip(describe(box)) : "", this);
        return true;
    }
    return QWidget::event(event);
}

void GraphView::choose(const std::vector<int>& boxes, bool toggles) {
    std::vector<NodeId> nodes = toggles ? selection_.nodes : std::vector<NodeId>();
    TensorId tensor;
    for (const int index : boxes) {
        const Diagram::Box& box = scene_->diagram.boxes[index];
        if (box.nodes.empty() && scene_->open->constant.has(box.tensor)) tensor = box.tensor;
        if (toggles && marked_[index]) {
            if (boxes.size() == 1) std::erase_if(nodes, [&](NodeId id) { return scene_->boxOf(id) == index; });
            continue;
        }
        for (const NodeId id : box.nodes)
            if (scene_->sourceOf(id).valid()) nodes.push_back(scene_->sourceOf(id));
    }
    const Selection next = nodes.empty() ? Selection{{}, tensor} : Selection::of(std::move(nodes), *scene_->open);
    select(next);
    emit selected(next);
}

void GraphView::mousePressEvent(QMouseEvent* event) {
    pressed_ = pointer_ = event->position();
    if (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton) {
        emit historyWanted(event->button() == Qt::BackButton ? -1 : 1);
        return;
    }
    if (event->button() == Qt::RightButton) {
        if (const int box = boxAt(pressed_); box >= 0 && !marked_[box]) choose({box}, false);
        return;
    }
    drag_ = minimapRect().contains(pressed_.toPoint()) ? Drag::Minimap
            : event->button() == Qt::LeftButton        ? Drag::Undecided
                                                       : Drag::Pan;
    mouseMoveEvent(event);
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
    if (drag_ == Drag::Undecided) {
        if ((event->position() - pressed_).manhattanLength() < QApplication::startDragDistance()) return;
        drag_ = event->modifiers().testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier) ? Drag::Band : Drag::Pan;
    }
    if (drag_ == Drag::Pan) moveTo(camera_.centre - (event->position() - pointer_) / camera_.zoom);
    if (drag_ == Drag::Minimap && !minimapRect().isEmpty())
        moveTo(minimapTransform().inverted().map(event->position() - minimapRect().topLeft()));
    pointer_ = event->position();
    update();
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
    const Drag drag = std::exchange(drag_, Drag::None);
    if (drag == Drag::Band) {
        std::vector<int> boxes =
            scene_->boxesIn(transform().inverted().mapRect(QRectF(pressed_, event->position()).normalized()));
        std::ranges::sort(boxes, std::greater());
        choose(boxes, event->modifiers().testFlag(Qt::ControlModifier));
    } else if (const int box = boxAt(pressed_); drag == Drag::Undecided) {
        choose(box >= 0 ? std::vector{box} : std::vector<int>(),
               event->modifiers().testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier));
    }
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
    const int box = boxAt(event->position());
    if (box < 0 || event->button() != Qt::LeftButton || event->modifiers() != Qt::NoModifier)
        return mousePressEvent(event);
    const double below =
        transform().inverted().map(event->position()).y() - scene_->rects[box].top() - Scene::kHeader - 3;
    emit activated(box, below < 0 ? -1 : static_cast<int>(below / Scene::kLine));
}

void GraphView::wheelEvent(QWheelEvent* event) {
    if (event->modifiers().testFlag(Qt::ControlModifier))
        return zoomAt(event->position(), camera_.zoom * std::pow(1.2, event->angleDelta().y() / 120.0));
    // A wheel runs along the flow; a touchpad goes where the fingers do.
    const bool isWheel = event->pixelDelta().isNull();
    const QPointF delta = isWheel ? event->angleDelta() : event->pixelDelta();
    const bool turns = event->modifiers().testFlag(Qt::ShiftModifier) != (isWheel && scene_->options.isLeftToRight);
    moveTo(camera_.centre - (turns ? delta.transposed() : delta) / camera_.zoom);
}

/// Along the flow it follows edges; across, it stays in the row.
void GraphView::step(QPointF direction) {
    if (scene_->boxCount() == 0) return;
    std::vector<int> candidates;
    const QRectF from = scene_->rects[std::max(current_, 0)];
    const double along = QPointF::dotProduct(direction, flow());
    for (const layout::Edge& edge : scene_->diagram.edges)
        if (along != 0 && (along > 0 ? edge.from : edge.to) == current_)
            candidates.push_back(along > 0 ? edge.to : edge.from);
    for (int box = 0; box < scene_->boxCount() && along == 0; ++box) {
        const QPointF offset = scene_->rects[box].topLeft() - from.topLeft();
        if (QPointF::dotProduct(offset, flow()) == 0 && QPointF::dotProduct(offset, direction) > 0)
            candidates.push_back(box);
    }
    if (current_ < 0) candidates = {0};
    if (candidates.empty()) return;
    const int nearest = std::ranges::min(
        candidates, {}, [&](int box) { return (scene_->rects[box].center() - from.center()).manhattanLength(); });
    reveal(nearest);
    choose({nearest}, false);
    current_ = nearest;
}

void GraphView::keyPressEvent(QKeyEvent* event) {
    const QPointF page = QPointF(width() * flow().x(), height() * flow().y()) * 0.8 / camera_.zoom;
    switch (event->key()) {
        case Qt::Key_Up: return step({0, -1});
        case Qt::Key_Down: return step({0, 1});
        case Qt::Key_Left: return step({-1, 0});
        case Qt::Key_Right: return step({1, 0});
        case Qt::Key_PageUp: return moveTo(camera_.centre - page);
        case Qt::Key_PageDown: return moveTo(camera_.centre + page);
        case Qt::Key_Home: return moveTo(flow() * -1e12);
        case Qt::Key_End: return moveTo(flow() * 1e12);
        case Qt::Key_Escape: return choose({}, false);
        case Qt::Key_Return:
        case Qt::Key_Enter:
            if (current_ >= 0) emit activated(current_, -1);
            return;
        default: return QWidget::keyPressEvent(event);
    }
}

}  // namespace ql
