#pragma once

#include <QWidget>

#include "views/graph/colouring.h"

namespace ql {

/// Pans, zooms and selects in one scene.
class GraphView : public QWidget {
    Q_OBJECT

public:
    struct Camera {
        QPointF centre;
        double zoom = 1;
    };

    GraphView();

    /// Null while there is none yet. The camera goes to its start.
    void setScene(ScenePtr scene, Tint tint);
    void setTint(Tint tint);
    const ScenePtr& scene() const { return scene_; }
    const Tint& tint() const { return tint_; }

    /// Only marks it.
    void select(const Selection& selection);
    /// The box that the arrow keys start from; -1 if there is none.
    int current() const { return current_; }

    Camera camera() const { return camera_; }
    void setCamera(Camera camera);
    void zoomBy(double factor) { zoomAt(QRectF(rect()).center(), camera_.zoom * factor); }
    void fit();
    bool isInView(int box) const { return visibleRect().contains(scene_->rects[box]); }
    void reveal(int box);
    /// Where the node is drawn now, in the widget's coordinates.
    QRect rectOf(NodeId node) const;

signals:
    void selected(const ql::Selection& selection);
    /// By a double click or Enter. `line` is the one under the pointer, or -1.
    void activated(int box, int line);
    /// -1 for the mouse's back button, and 1 for its forward button.
    void historyWanted(int step);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    enum class Drag : uint8_t { None, Undecided, Pan, Band, Minimap };

    QTransform transform() const;
    QRectF visibleRect() const { return transform().inverted().mapRect(QRectF(rect())); }
    QPointF flow() const { return scene_->flow(); }
    int boxAt(QPointF position) const { return scene_->boxAt(transform().inverted().map(position)); }
    void moveTo(QPointF centre);
    void zoomAt(QPointF position, double zoom);

    /// Empty while the whole graph is in view.
    QRect minimapRect() const;
    QTransform minimapTransform() const;
    void paintMinimap(QPainter& painter);

    // In graph_input.cpp.
    QString describe(int box) const;
    void choose(const std::vector<int>& boxes, bool toggles);
    void step(QPointF direction);

    ScenePtr scene_;
    Tint tint_;
    Selection selection_;
    std::vector<bool> marked_;
    int current_ = -1;
    QPixmap minimap_;  // null when out of date
    Camera camera_;
    Drag drag_ = Drag::None;
    QPointF pressed_, pointer_;
};

}  // namespace ql
