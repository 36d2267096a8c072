#include "views/plots/histogram_plot.h"

#include <qwt_plot_canvas.h>
#include <qwt_plot_curve.h>
#include <qwt_plot_grid.h>
#include <qwt_plot_layout.h>
#include <qwt_plot_marker.h>
#include <qwt_scale_draw.h>
#include <qwt_scale_engine.h>
#include <qwt_scale_map.h>
#include <qwt_scale_widget.h>
#include <qwt_symbol.h>
#include <qwt_text.h>

#include <QMouseEvent>

#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kBins = 96;

class Labels : public QwtScaleDraw {
public:
    explicit Labels(bool areShares) : areShares_(areShares) {}
    QwtText label(double value) const override {
        return areShares_ ? numberText(100 * value) + "%" : numberText(value);
    }

private:
    bool areShares_;
};

Grid gridFor(const HistogramPlot::Content& content) {
    const Statistics& baseline = *content.baseline;
    const bool overlays = content.lowered != nullptr && !content.lowered->bins.empty();
    const Statistics& other = overlays ? *content.lowered : baseline;
    if (content.logX)
        return logarithmicGrid({std::min(magnitudesOf(baseline).low, magnitudesOf(other).low),
                                std::max(baseline.magnitude(), other.magnitude())},
                               kBins);
    return linearGrid({std::min(baseline.min, other.min), std::max(baseline.max, other.max)}, kBins,
                      std::max({content.step, combStep(baseline), content.step > 0 ? 0 : combStep(other)}));
}

QPolygonF outline(const Grid& grid, const std::vector<double>& shares, double floor) {
    QPolygonF points{{grid.edges.front(), floor}};
    for (size_t i = 0; i < shares.size(); ++i)
        points << QPointF(grid.edges[i], std::max(shares[i], floor))
               << QPointF(grid.edges[i + 1], std::max(shares[i], floor));
    return points << QPointF(grid.edges.back(), floor);
}

QwtScaleEngine* engineFor(bool logarithmic) {
    return logarithmic ? static_cast<QwtScaleEngine*>(new QwtLogScaleEngine) : new QwtLinearScaleEngine;
}

}  // namespace

HistogramPlot::HistogramPlot() : grid_(new QwtPlotGrid) {
    setObjectName("histogram");
    setAccessibleName("Histogram");
    static_cast<QwtPlotCanvas*>(canvas())->setFrameStyle(QFrame::NoFrame);
    canvas()->setMouseTracking(true);
    canvas()->setCursor(Qt::ArrowCursor);
    plotLayout()->setAlignCanvasToScales(true);
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.88);
    for (const int axis : {QwtAxis::XBottom, QwtAxis::YLeft}) {
        setAxisScaleDraw(axis, new Labels(axis == QwtAxis::YLeft));
        setAxisFont(axis, small);
        setAxisMaxMajor(axis, 5);
        setAxisMaxMinor(axis, 0);
        axisScaleDraw(axis)->setTickLength(QwtScaleDiv::MajorTick, 4);
        axisWidget(axis)->setMargin(0);
    }
    grid_->attach(this);
    for (QwtPlotCurve*& curve : curves_) {
        curve = new QwtPlotCurve;
        curve->attach(this);
    }
    for (QwtPlotMarker*& marker : markers_) {
        marker = new QwtPlotMarker;
        marker->setLineStyle(QwtPlotMarker::VLine);
        marker->attach(this);
    }
}

void HistogramPlot::restyle() {
    setCanvasBackground(theme().base);
    QColor faint = theme().border;
    faint.setAlpha(90);
    grid_->setPen(faint);
    QColor fill = theme().baseline;
    curves_[0]->setPen(fill);
    fill.setAlpha(130);
    curves_[0]->setBrush(fill);
    curves_[1]->setPen(theme().lowered, 1.5);
    for (QwtPlotMarker* marker : markers_) {
        marker->setLinePen(theme().range, 2);
        marker->setSymbol(isEditable_ ? new QwtSymbol(QwtSymbol::Rect, theme().range, QPen(theme().base), QSize(8, 18))
                                      : nullptr);
    }
}

void HistogramPlot::show(const Content& content) {
    if (dragged_ >= 0) return;
    const Grid grid = gridFor(content);
    std::array<std::vector<double>, 2> shares{sharesOn(grid, *content.baseline)};
    if (content.lowered != nullptr) shares[1] = sharesOn(grid, *content.lowered);
    const double lone = 1 / static_cast<double>(content.baseline->count);
    double top = lone;
    double least = 1;
    for (const std::vector<double>& each : shares) {
        for (const double share : each) {
            top = std::max(top, share);
            if (share > 0) least = std::min(least, std::max(share, lone));
        }
    }
    const double floor = content.logY ? std::min(least, top / 10) / 2 : 0;
    for (size_t i = 0; i < curves_.size(); ++i) {
        curves_[i]->setVisible(!shares[i].empty());
        curves_[i]->setBaseline(floor);
        curves_[i]->setSamples(outline(grid, shares[i], floor));
    }
    range_ = content.range.value_or(Range{grid.edges.front(), grid.edges.back()});
    logX_ = content.logX;
    isEditable_ = content.isEditable && content.range && !logX_;
    for (QwtPlotMarker* marker : markers_) {
        marker->setVisible(content.range.has_value());
        marker->setYValue(content.logY ? std::sqrt(floor * top * 2) : top / 2);
    }
    setAxisScaleEngine(QwtAxis::XBottom, engineFor(content.logX));
    setAxisScaleEngine(QwtAxis::YLeft, engineFor(content.logY));
    setAxisScale(QwtAxis::YLeft, floor, top * (content.logY ? 2 : 1.06));
    const Range shown{std::min(grid.edges.front(), range_.low), std::max(grid.edges.back(), range_.high)};
    const double margin = (shown.high - shown.low) * 0.04;
    setAxisScale(QwtAxis::XBottom, logX_ ? grid.edges.front() / 1.5 : shown.low - margin,
                 logX_ ? grid.edges.back() * 1.5 : shown.high + margin);
    restyle();
    placeMarkers();
}

void HistogramPlot::placeMarkers() {
    markers_[0]->setXValue(logX_ ? std::max(-range_.low, 1e-100) : range_.low);
    markers_[1]->setXValue(logX_ ? std::max(range_.high, 1e-100) : range_.high);
    replot();
}

int HistogramPlot::handleAt(double x) const {
    constexpr double kReach = 8;
    const double toLow = std::abs(canvasMap(QwtAxis::XBottom).transform(range_.low) - x);
    const double toHigh = std::abs(canvasMap(QwtAxis::XBottom).transform(range_.high) - x);
    return !isEditable_ || std::min(toLow, toHigh) > kReach ? -1 : toLow < toHigh ? 0 : 1;
}

bool HistogramPlot::eventFilter(QObject* watched, QEvent* event) {
    if (const auto* mouse = watched == canvas() ? dynamic_cast<QMouseEvent*>(event) : nullptr) {
        const double x = mouse->position().x();
        if (event->type() == QEvent::MouseButtonPress && mouse->button() == Qt::LeftButton) {
            dragged_ = handleAt(x);
            hasMoved_ = false;
        } else if (event->type() == QEvent::MouseMove && dragged_ >= 0) {
            // A range always includes zero.
            const double value = canvasMap(QwtAxis::XBottom).invTransform(std::clamp<double>(x, 0, canvas()->width()));
            const Range moved =
                dragged_ == 0 ? Range{std::min(value, 0.0), range_.high} : Range{range_.low, std::max(value, 0.0)};
            if (moved.low < moved.high) range_ = moved;
            hasMoved_ = true;
            placeMarkers();
            emit rangeDragged(range_);
        } else if (event->type() == QEvent::MouseButtonRelease && std::exchange(dragged_, -1) >= 0 && hasMoved_) {
            emit rangeChosen(range_);
        }
        canvas()->setCursor(dragged_ >= 0 || handleAt(x) >= 0 ? Qt::SizeHorCursor : Qt::ArrowCursor);
    }
    return QwtPlot::eventFilter(watched, event);
}

}  // namespace ql
