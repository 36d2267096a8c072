// How GraphView answers the mouse and the keyboard.
#include <QApplication>
#include <QHelpEvent>
#include <QToolTip>

#include "views/graph/graph_view.h"
#include "views/wording.h"

namespace ql {

bool GraphView::event(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) minimap_ = {};
    if (event->type() == QEvent::Resize) {
        const auto* resize = static_cast<QResizeEvent*>(event);  // the top edge stays where it is
        moveTo(centre_ + QPointF(0, resize->oldSize().isValid() ? (height() - resize->oldSize().height()) / (2 * zoom_)
                                                                : -centre_.y()));
    } else if (event->type() == QEvent::NativeGesture) {
        const auto* gesture = static_cast<QNativeGestureEvent*>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture)
            zoomAt(gesture->position(), zoom_ * (1 + gesture->value()));
    } else if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        QString words;
        if (const int index = boxAt(help->pos()); index >= 0) {
            const Diagram::Box& box = scene_.diagram().boxes[index];
            words = box.node.valid()
                        ? qt(snapshot_.open->labels[box.node] + "\n" + snapshot_.decisionOf(box.node).note).trimmed()
                        : qt(box.title + "\n" + snapshot_.model()[box.tensor].type.describe());
        }
        QToolTip::showText(help->globalPos(), plainTooltip(words), this);
        return true;
    }
    return QWidget::event(event);
}

void GraphView::mousePressEvent(QMouseEvent* event) {
    pressed_ = pointer_ = event->position();
    if (event->button() == Qt::RightButton) {
        if (const int box = boxAt(pressed_); box >= 0 && !marked_[box]) choose({box}, false);
        return;
    }
    drag_ = minimapRect().contains(pressed_)    ? Drag::Minimap
            : event->button() == Qt::LeftButton ? Drag::Undecided
                                                : Drag::Pan;
    mouseMoveEvent(event);
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
    if (drag_ == Drag::Undecided) {
        if ((event->position() - pressed_).manhattanLength() < QApplication::startDragDistance()) return;
        drag_ = event->modifiers().testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier) ? Drag::Band : Drag::Pan;
    }
    if (drag_ == Drag::Pan) moveTo(centre_ - (event->position() - pointer_) / zoom_);
    if (drag_ == Drag::Minimap && !minimapRect().isEmpty())
        moveTo(minimapTransform().inverted().map(event->position() - minimapRect().topLeft()));
    pointer_ = event->position();
    update();
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
    const Drag drag = std::exchange(drag_, Drag::None);
    std::vector<int> boxes;
    if (drag == Drag::Band) {
        const QRectF band = transform().inverted().mapRect(QRectF(pressed_, event->position()).normalized());
        for (int box = 0; box < scene_.boxCount(); ++box)
            if (scene_.rectOf(box).intersects(band)) boxes.push_back(box);
        choose(boxes, event->modifiers().testFlag(Qt::ControlModifier));
    } else if (drag == Drag::Undecided) {
        if (boxAt(pressed_) >= 0) boxes.push_back(boxAt(pressed_));
        choose(boxes, event->modifiers().testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier));
    }
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
    const int box = boxAt(event->position());
    const NodeId node = box >= 0 ? scene_.diagram().boxes[box].node : NodeId();
    if (!node.valid() || snapshot_.model()[node].subgraphs().empty()) return mousePressEvent(event);
    const std::vector<GraphId> inner = snapshot_.model()[node].subgraphs();
    openGraph(scene_.rectOf(box).bottom() - transform().inverted().map(event->position()).y() < 18
                  ? inner.back()
                  : inner.front());  // its last line, or any other place
}

void GraphView::wheelEvent(QWheelEvent* event) {
    if (event->modifiers().testFlag(Qt::ControlModifier))
        return zoomAt(event->position(), zoom_ * std::pow(1.2, event->angleDelta().y() / 120.0));
    const QPointF delta = event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta();
    moveTo(centre_ - (event->modifiers().testFlag(Qt::ShiftModifier) ? delta.transposed() : delta) / zoom_);
}

/// Up and down follow edges; left and right stay in the row.
void GraphView::step(int key) {
    std::vector<int> candidates;
    const QRectF from = current_ >= 0 ? scene_.rectOf(current_) : QRectF();
    for (const layout::Edge& edge : scene_.diagram().edges) {
        if (key == Qt::Key_Down && edge.from == current_) candidates.push_back(edge.to);
        if (key == Qt::Key_Up && edge.to == current_) candidates.push_back(edge.from);
    }
    for (int box = 0; box < scene_.boxCount(); ++box) {
        const QRectF rect = scene_.rectOf(box);
        const bool isBeside = rect.top() == from.top() && ((key == Qt::Key_Left && rect.left() < from.left()) ||
                                                           (key == Qt::Key_Right && rect.left() > from.left()));
        if (current_ < 0 ? box == 0 : isBeside) candidates.push_back(box);
    }
    if (candidates.empty()) return;
    const int nearest = std::ranges::min(
        candidates, {}, [&](int box) { return (scene_.rectOf(box).center() - from.center()).manhattanLength(); });
    choose({nearest}, false);
    current_ = nearest;
    reveal(nearest);
}

void GraphView::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Up:
        case Qt::Key_Down:
        case Qt::Key_Left:
        case Qt::Key_Right: return step(event->key());
        case Qt::Key_PageUp: return moveTo(centre_ - QPointF(0, 0.8 * height() / zoom_));
        case Qt::Key_PageDown: return moveTo(centre_ + QPointF(0, 0.8 * height() / zoom_));
        case Qt::Key_Home: return moveTo({0, -HUGE_VAL});
        case Qt::Key_End: return moveTo({0, HUGE_VAL});
        case Qt::Key_Escape: return choose({}, false);
        default: return QWidget::keyPressEvent(event);
    }
}

}  // namespace ql
