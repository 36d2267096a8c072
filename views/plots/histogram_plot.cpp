#include "views/plots/histogram_plot.h"

#include <qwt_scale_map.h>

#include <QMouseEvent>
#include <QPainter>

#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kBins = 96;
constexpr int kMarkHeight = 11;
constexpr double kLeastNormalHalf = 0x1p-14;
constexpr double kLeastHalf = 0x1p-24;

}  // namespace

QPolygonF outlineOf(const BinGrid& grid, const std::vector<double>& shares, double floor) {
    QPolygonF points{{grid.edges.front(), floor}};
    for (size_t i = 0; i < shares.size(); ++i)
        points << QPointF(grid.edges[i], std::max(shares[i], floor))
               << QPointF(grid.edges[i + 1], std::max(shares[i], floor));
    return points << QPointF(grid.edges.back(), floor);
}

void HistogramPlot::setHistograms(Histograms histograms, bool keepsZoom) {
    if (dragged_ >= 0 && keepsZoom) return;
    dragged_ = -1;
    keepsZoom = keepsZoom && histograms.logX == shown_.logX;
    shown_ = std::move(histograms);
    if (shown_.second && shown_.second->bins.empty()) shown_.second.reset();
    plot(keepsZoom);
    if (const Range band{shown_.first.min, shown_.first.max}; !keepsZoom && !shown_.logX && isNarrow(band))
        zoomTo(Range{std::lerp(band.low, band.high, -0.1), std::lerp(band.low, band.high, 1.1)});
}

QString HistogramPlot::placeText(double value) const {
    const Range view = zoom().value_or(Range());
    if (!isNarrow(view)) return numberText(value);
    const double fineness = std::max(-view.low, view.high) / (view.high - view.low);
    return QString::number(value, 'g', 4 + static_cast<int>(std::log10(fineness)));
}

Range HistogramPlot::wholeRange() const {
    const Statistics& first = shown_.first;
    const Statistics& second = shown_.second ? *shown_.second : first;
    if (!shown_.logX) return {std::min(first.min, second.min), std::max(first.max, second.max)};
    return {std::min(magnitudesOf(first).low, magnitudesOf(second).low),
            std::max(first.magnitude(), second.magnitude())};
}

void HistogramPlot::plot(bool keepsZoom) {
    const Statistics& first = shown_.first;
    const double step =
        std::max(combStep(first), shown_.step > 0 || !shown_.second ? shown_.step : combStep(*shown_.second));
    const auto gridOver = [&](Range range) {
        return shown_.logX ? logarithmicGrid(range, kBins) : linearGrid(range, kBins, step);
    };
    const BinGrid whole = gridOver(wholeRange());
    const std::optional<Range> view = keepsZoom ? zoom() : std::nullopt;
    const bool isCounted = view && isNarrow(*view) && !shown_.logX && shown_.values.valid();
    grid_ = isCounted ? evenGrid(*view, kBins) : view ? gridOver(*view) : whole;
    shares_ = {isCounted ? sharesOn(grid_, shown_.values) : sharesOn(grid_, first),
               shown_.second ? sharesOn(grid_, *shown_.second) : std::vector<double>()};

    const double lone = 1 / static_cast<double>(first.count);
    const double zeros = shown_.logX ? 0 : first.zeroShare();
    double top = std::max(lone, shown_.logY ? zeros : 0);
    double least = 1;
    for (const std::vector<double>& each : shares_) {
        for (const double share : each) {
            top = std::max(top, share);
            if (share > 0) least = std::min(least, std::max(share, lone));
        }
    }
    const double floor = shown_.logY ? std::min(least, top / 10) / 2 : 0;
    const double headroom = 1.06 + 0.075 * static_cast<double>(shown_.marks.size());
    const double ceiling = shown_.logY ? floor * std::pow(top / floor, headroom) : top * headroom;

    Range span{whole.edges.front(), whole.edges.back()};
    if (shown_.logX && shown_.showsHalfLimits)
        span = {std::min(span.low, kLeastHalf), std::max<double>(span.high, kFloat16Max)};
    if (!shown_.logX && shown_.range)
        span = {std::min(span.low, shown_.range->low), std::max(span.high, shown_.range->high)};
    const double margin = (span.high - span.low) * 0.04;
    Content content{
        {isCounted ? shown_.valuesTitle : "", shown_.logX,
         shown_.logX ? Range{span.low / 1.5, span.high * 1.5} : Range{span.low - margin, span.high + margin},
         [this](double value) { return placeText(value); }},
        {{}, shown_.logY, Range{floor, ceiling}, shareTick},
        {{"first", shown_.firstColour, Series::Style::Area, outlineOf(grid_, shares_[0], floor)}}};
    if (shown_.second)
        content.series.push_back(
            {"second", shown_.secondColour, Series::Style::Line, outlineOf(grid_, shares_[1], floor)});
    if (zeros > floor)
        content.series.push_back({"zeros", theme().text, Series::Style::Dots, {{0, std::min(zeros, top)}}});
    std::tie(content.title, content.legend) = std::tie(shown_.title, shown_.legend);
    content.x.savedTitle = QString(shown_.logX ? "magnitude" : "value") + (isCounted ? "; " + shown_.valuesTitle : "");
    content.y.savedTitle = "share of the values";
    setContent(std::move(content), keepsZoom);
}

void HistogramPlot::drawItems(QPainter* painter, const QRectF& area,
                              const QwtScaleMap maps[QwtAxis::AxisPositions]) const {
    Plot::drawItems(painter, area, maps);
    const auto xOf = [&](double value) {
        return std::clamp(maps[QwtAxis::XBottom].transform(placeOf(value)), area.left() - 50, area.right() + 50);
    };
    painter->save();
    QFont tiny = font();
    tiny.setPixelSize(kMarkHeight - 1);
    painter->setFont(tiny);
    for (double y = area.top() + 1; const Mark& mark : shown_.marks) {
        QRectF bar(QPointF(xOf(shown_.logX ? 0 : mark.range.low), y),
                   QPointF(xOf(shown_.logX ? std::max(-mark.range.low, mark.range.high) : mark.range.high),
                           y + kMarkHeight - 1));
        painter->fillRect(bar, translucent(theme().range, 45));
        painter->setPen(theme().faint);
        painter->drawText(QPointF(std::max(bar.left(), area.left()) + 8, bar.bottom() - 1.5), mark.title);
        y += kMarkHeight;
    }
    if (shown_.showsHalfLimits) {
        for (const auto& [limit, title] : {std::pair<double, QString>(kFloat16Max, "FP16 overflows"),
                                           {kLeastNormalHalf, "FP16 loses digits"},
                                           {kLeastHalf, "FP16 rounds to 0"}}) {
            painter->setPen(QPen(theme().error, 1, Qt::DashLine));
            for (const double value : {-limit, limit})
                painter->drawLine(QLineF(xOf(value), area.top(), xOf(value), area.bottom()));
            const QTransform before = painter->transform();
            painter->translate(xOf(limit) + (limit > 1 ? -3 : kMarkHeight), area.bottom() - 4);
            painter->rotate(-90);
            if (shown_.logX || limit != kLeastHalf) painter->drawText(QPointF(), title);
            painter->setTransform(before);
        }
    }
    for (const double end : shown_.range ? std::vector{shown_.range->low, shown_.range->high} : std::vector<double>()) {
        painter->fillRect(QRectF(xOf(end) - 1, area.top(), 2, area.height()), theme().range);
        if (shown_.isEditable && !shown_.logX)
            painter->fillRect(QRectF(xOf(end) - 4, area.center().y() - 9, 8, 18), theme().range);
    }
    painter->restore();
}

int HistogramPlot::handleAt(QPointF position) const {
    constexpr double kReach = 8;
    if (!shown_.isEditable || !shown_.range || shown_.logX) return -1;
    const double toLow = std::abs(canvasMap(QwtAxis::XBottom).transform(shown_.range->low) - position.x());
    const double toHigh = std::abs(canvasMap(QwtAxis::XBottom).transform(shown_.range->high) - position.x());
    return std::min(toLow, toHigh) > kReach ? -1 : toLow < toHigh ? 0 : 1;
}

const HistogramPlot::Mark* HistogramPlot::markAt(QPointF position) const {
    const auto row = static_cast<size_t>(std::max(position.y() - 1, 0.0) / kMarkHeight);
    return row < shown_.marks.size() && handleAt(position) < 0 ? &shown_.marks[row] : nullptr;
}

QString HistogramPlot::readOutAt(QPointF position) const {
    if (const Mark* mark = markAt(position))
        return QString("%1: %2 to %3; click to use it here")
            .arg(mark->title, numberText(mark->range.low), numberText(mark->range.high));
    const auto bin = std::ranges::upper_bound(grid_.edges, canvasMap(QwtAxis::XBottom).invTransform(position.x())) -
                     grid_.edges.begin() - 1;
    if (bin < 0 || bin >= std::ssize(shares_[0])) return {};
    return QString("%1 to %2: %3")
               .arg(placeText(grid_.edges[bin]), placeText(grid_.edges[bin + 1]), shareText(shares_[0][bin])) +
           (shown_.second ? ", then " + shareText(shares_[1][bin]) : "");
}

std::string HistogramPlot::csv() const {
    std::string lines = shown_.second ? "lower,upper,share,other share\n" : "lower,upper,share\n";
    const auto add = [&](double lower, double upper, double share, double other) {
        lines += formatted("{},{},{}{}\n", lower, upper, share, shown_.second ? formatted(",{}", other) : "");
    };
    add(0, 0, shown_.first.zeroShare(), shown_.second ? shown_.second->zeroShare() : 0);
    for (size_t i = 0; i < shares_[0].size(); ++i)
        add(grid_.edges[i], grid_.edges[i + 1], shares_[0][i], shown_.second ? shares_[1][i] : 0);
    return lines;
}

bool HistogramPlot::eventFilter(QObject* watched, QEvent* event) {
    const auto* mouse = watched == canvas() ? dynamic_cast<QMouseEvent*>(event) : nullptr;
    if (mouse == nullptr || !shown_.range || !shown_.isEditable) return Plot::eventFilter(watched, event);
    const QPointF position = mouse->position();
    canvas()->setCursor(dragged_ >= 0 || handleAt(position) >= 0 ? Qt::SizeHorCursor
                        : markAt(position) != nullptr            ? Qt::PointingHandCursor
                                                                 : Qt::ArrowCursor);
    if (event->type() == QEvent::MouseButtonPress && mouse->button() == Qt::LeftButton) {
        dragged_ = handleAt(position);
        hasMoved_ = false;
        if (const Mark* mark = markAt(position)) {
            emit rangeChosen(Range(mark->range));
            return true;
        }
    }
    if (dragged_ < 0) return Plot::eventFilter(watched, event);
    Range& range = *shown_.range;
    if (event->type() == QEvent::MouseMove) {
        // A range always includes zero.
        const double value =
            canvasMap(QwtAxis::XBottom).invTransform(std::clamp<double>(position.x(), 0, canvas()->width()));
        const Range moved =
            dragged_ == 0 ? Range{std::min(value, 0.0), range.high} : Range{range.low, std::max(value, 0.0)};
        if (moved.low < moved.high) range = moved;
        hasMoved_ = true;
        canvas()->update();
        emit rangeDragged(range);
    } else if (event->type() == QEvent::MouseButtonRelease) {
        dragged_ = -1;
        if (hasMoved_) emit rangeChosen(range);
    }
    return true;
}

}  // namespace ql
