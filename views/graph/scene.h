#pragma once

#include <QFont>
#include <QRectF>

#include "core/layout/diagram.h"
#include "views/snapshot.h"

class QPainter;

namespace ql {

enum class Colouring : uint8_t { Family, Precision, Error };

/// One graph, laid out, in its own coordinates. It paints any part of itself, with less detail the smaller it is.
class Scene {
public:
    Scene() = default;
    Scene(const Model& model, GraphId graph, const QFont& font);

    struct Look {
        const Snapshot& snapshot;
        const std::vector<bool>& selected;  // for each box
        Colouring colouring;
    };

    void paint(QPainter& painter, const QRectF& visible, double zoom, const Look& look) const;

    const Diagram& diagram() const { return diagram_; }
    int boxCount() const { return static_cast<int>(diagram_.boxes.size()); }
    QRectF rectOf(int box) const;
    QRectF bounds() const;

    /// -1 if there is none.
    int boxAt(QPointF point) const;
    int boxOf(NodeId node) const { return boxes_.has(node) ? boxes_[node] : -1; }

private:
    void paintEdges(QPainter& painter, const QRectF& visible, double zoom, const Look& look) const;
    void paintBox(QPainter& painter, int index, const Look& look) const;
    void paintHeader(QPainter& painter, int index, const Look& look) const;
    QColor colourOf(int index, const Look& look) const;

    Diagram diagram_;
    layout::Drawing drawing_;
    IdVector<NodeId, int> boxes_;
    QFont title_, small_, badge_;
};

}  // namespace ql
