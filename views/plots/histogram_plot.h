#pragma once

#include "core/quant/statistics/rebin.h"
#include "views/plots/plot.h"

namespace ql {

/// Returns the steps of a histogram with a share for each bin, none of them lower than `floor`.
QPolygonF outlineOf(const BinGrid& grid, const std::vector<double>& shares, double floor);

/// A tensor's histogram, another run's over it, and a range whose ends can be dragged. Zooming bins it anew.
class HistogramPlot : public Plot {
    Q_OBJECT

public:
    struct Mark {
        QString title;
        Range range;
    };
    struct Histograms {
        Statistics first;  // with at least one bin
        Tensor values;     // of the first, or of a part of it; counted where the view is finer than its bins
        QString valuesTitle;
        std::optional<Statistics> second;
        double step = 0;  // between the second's values, if that is known
        std::optional<Range> range;
        bool isEditable = false;
        std::vector<Mark> marks;  // a bar for each, which a click takes as the range
        QString title, legend;
        QColor firstColour, secondColour;
        bool logX = false, logY = false, showsHalfLimits = false;
    };

    HistogramPlot() : Plot("histogram") {}

    void setHistograms(Histograms histograms, bool keepsZoom);

    void drawItems(QPainter* painter, const QRectF& area,
                   const QwtScaleMap maps[QwtAxis::AxisPositions]) const override;

signals:
    void rangeDragged(ql::Range range);
    void rangeChosen(ql::Range range);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void zoomChanged() override { plot(true); }
    QString readOutAt(QPointF position) const override;
    std::string csv() const override;

    Range wholeRange() const;
    void plot(bool keepsZoom);
    /// With the digits that tell the view's ends apart.
    QString placeText(double value) const;
    /// Where a value lies on the axis: on a logarithmic one, its magnitude.
    double placeOf(double value) const { return shown_.logX ? std::max(std::abs(value), 1e-100) : value; }
    /// 0 for the low end, 1 for the high, -1 if the position is at neither.
    int handleAt(QPointF position) const;
    const Mark* markAt(QPointF position) const;

    Histograms shown_;
    BinGrid grid_;
    std::array<std::vector<double>, 2> shares_;
    int dragged_ = -1;
    bool hasMoved_ = false;
};

}  // namespace ql
