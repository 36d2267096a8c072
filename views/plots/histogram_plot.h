#pragma once

#include <qwt_plot.h>

#include "core/calibration/rebin.h"

class QwtPlotCurve;
class QwtPlotGrid;
class QwtPlotMarker;

namespace ql {

/// A tensor's FP32 histogram, the lowered one over it, and a range whose ends can be dragged.
class HistogramPlot : public QwtPlot {
    Q_OBJECT

public:
    struct Content {
        const Statistics* baseline = nullptr;  // with at least one bin
        const Statistics* lowered = nullptr;
        double step = 0;  // between the lowered values, if that is known
        std::optional<Range> range;
        bool isEditable = false;
        bool logX = false, logY = false;
    };

    HistogramPlot();

    /// Keeps nothing that the content points to.
    void show(const Content& content);

    QSize sizeHint() const override { return {320, 220}; }
    QSize minimumSizeHint() const override { return {200, 130}; }

signals:
    void rangeDragged(ql::Range range);
    void rangeChosen(ql::Range range);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void restyle();
    void placeMarkers();

    /// 0 for the low end, 1 for the high, -1 if the position is at neither.
    int handleAt(double x) const;

    QwtPlotGrid* grid_;
    std::array<QwtPlotCurve*, 2> curves_{};
    std::array<QwtPlotMarker*, 2> markers_{};
    Range range_;
    bool isEditable_ = false;
    bool logX_ = false;
    int dragged_ = -1;
    bool hasMoved_ = false;
};

}  // namespace ql
