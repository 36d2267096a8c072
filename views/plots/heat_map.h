#pragma once

#include <QImage>
#include <QWidget>

#include "core/quant/algorithms/ranges.h"

namespace ql {

/// A matrix as colours, with its scale below, and the value under the pointer.
class HeatMap : public QWidget {
public:
    HeatMap();

    /// Plain float32 [rows, columns], with at least one value.
    void setMatrix(const Tensor& matrix);
    void paintInto(QPainter& painter, const QRect& area) const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QRect frameIn(const QRect& area) const;

    Tensor matrix_;
    QImage image_;
    Range scale_;
    QString readOut_;
};

}  // namespace ql
