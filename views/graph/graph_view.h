#pragma once

#include <QWidget>

#include "views/graph/scene.h"

namespace ql {

/// Pans, zooms and selects in one graph of the model.
class GraphView : public QWidget {
    Q_OBJECT

public:
    GraphView();

    void show(const Snapshot& snapshot);

    /// Scrolls to the selection, in whichever graph it is, unless it was made here.
    void select(const Selection& selection);

    void openGraph(GraphId graph);
    GraphId graph() const { return graph_; }
    void setColouring(Colouring colouring);
    void zoomBy(double factor) { zoomAt(QRectF(rect()).center(), zoom_ * factor); }
    void fit();
    void selectAll();

    /// Where the node is drawn now, in the widget's coordinates.
    QRect rectOf(NodeId node) const;

signals:
    void selected(const ql::Selection& selection);
    void graphOpened();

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
    int boxAt(QPointF position) const { return scene_.boxAt(transform().inverted().map(position)); }
    void moveTo(QPointF centre);
    void zoomAt(QPointF position, double zoom);
    void reveal(int box);
    void markSelection();
    void choose(const std::vector<int>& boxes, bool toggles);
    void step(int key);

    /// Empty while the whole graph is in view.
    QRectF minimapRect() const;
    QTransform minimapTransform() const;
    void paintMinimap(QPainter& painter);
    void paintLegend(QPainter& painter) const;

    Snapshot snapshot_;
    Selection selection_;
    GraphId graph_;
    Scene scene_;
    std::vector<bool> marked_;
    int current_ = -1;  // the box that the arrow keys start from
    Colouring colouring_ = Colouring::Family;
    QPixmap minimap_;  // null when out of date

    QPointF centre_;
    double zoom_ = 1;
    Drag drag_ = Drag::None;
    QPointF pressed_, pointer_;
};

}  // namespace ql
