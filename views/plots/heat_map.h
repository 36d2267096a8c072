#pragma once

#include <QImage>
#include <QWidget>

#include "core/quant/statistics/ranges.h"
#include "views/jobs.h"
#include "views/legend.h"

namespace ql {

/// A matrix as colours, with its scale below, and the value under the pointer. Where several values share a pixel, the
/// one of the greatest magnitude shows, so that no outlier is lost.
class HeatMap : public QWidget {
public:
    enum class Scale : uint8_t {
        Values,      // linear, from the least to the greatest
        Magnitudes,  // logarithmic, from the median pixel to the greatest
    };

    HeatMap();

    /// Plain [rows, columns], with at least one value.
    void setMatrix(const Tensor& matrix);
    void setScale(Scale scale);
    /// Lays the map over this 8-bit RGB picture, or over none if it is invalid.
    void setPicture(const Tensor& rgb);
    void paintInto(QPainter& painter, const QRect& area) const;
    /// As it was last painted.
    Legend legend() const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    struct Shown {
        Tensor matrix;  // in float32
        Tensor pooled;  // to at most a screen's pixels
        Range values;
    };

    static Shown prepare(const Tensor& matrix);
    QRect frameIn(const QRect& area) const;
    QImage imageOf(QSize size) const;

    Shown shown_;
    QImage picture_;  // in grey, so that every colour is the map's
    Scale scale_ = Scale::Values;
    mutable QImage image_;      // as it was last painted; null when out of date
    mutable Range magnitudes_;  // of that image
    QString readOut_;
    Jobs jobs_{Jobs::Cores::One};
};

}  // namespace ql
