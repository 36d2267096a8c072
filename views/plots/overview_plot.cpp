#include "views/plots/overview_plot.h"

#include <qwt_scale_map.h>

#include <QPainter>

#include "core/support/csv.h"
#include "views/controls.h"
#include "views/strings.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

/// Opaque, since overlapping translucent bars are slow to paint.
QColor bandColour(const QColor& colour, size_t band) {
    constexpr std::array<float, Spread::kShares.size()> kStrengths{0.38F, 0.6F, 0.8F, 1};
    const auto mix = [&](float own, float base) { return std::lerp(base, own, kStrengths[band]); };
    const QColor base = theme().base;
    return QColor::fromRgbF(mix(colour.redF(), base.redF()), mix(colour.greenF(), base.greenF()),
                            mix(colour.blueF(), base.blueF()));
}

QString legendOf(const Overview& overview, bool showsLimit) {
    QString legend;
    for (size_t band = Spread::kShares.size(); band-- > 0;)
        legend += swatch(bandColour(theme().baseline, band), "■",
                         qt(Spread::kTitles[band]) + (band == 0 ? " of the values in " + qt(overview.firstTitle) : ""));
    if (!overview.secondTitle.empty()) legend += swatch(theme().quantized, "■", qt(overview.secondTitle));
    if (std::ranges::any_of(overview.columns, [](const Overview::Column& column) { return column.range.has_value(); }))
        legend += swatch(theme().range, "▬", "quantized range");
    return legend + (showsLimit ? swatch(theme().error, "┅", "FP16's limit") : "");
}

}  // namespace

void OverviewPlot::setOverview(std::shared_ptr<const Overview> overview, bool isLogarithmic, bool keepsZoom) {
    overview_ = std::move(overview);
    isLogarithmic_ = isLogarithmic;
    isSelected_.assign(overview_->columns.size(), false);
    const double end = std::max(static_cast<double>(overview_->columns.size()), 1.0) - 0.5;
    const Range extent = overview_->extent(isLogarithmic);
    Content content{{{}, false, Range{-0.5, end}, indexText, "tensor, from the inputs to the outputs"},
                    {isLogarithmic ? "magnitude" : "value", isLogarithmic, extent}};
    for (const double limit :
         isLogarithmic ? std::vector<double>{kFloat16Max} : std::vector<double>{kFloat16Max, -kFloat16Max})
        content.series.push_back({"FP16's limit", theme().error, Series::Style::Guide, {{-0.5, limit}, {end, limit}}});
    content.title = "Every distribution, along the depth";
    content.legend = legendOf(*overview_, std::max(-extent.low, extent.high) > kFloat16Max);
    setContent(std::move(content), keepsZoom);
}

void OverviewPlot::select(const std::set<TensorId>& tensors) {
    for (size_t i = 0; i < isSelected_.size(); ++i) isSelected_[i] = tensors.contains(overview_->columns[i].tensor);
    canvas()->update();
}

void OverviewPlot::drawColumn(QPainter& painter, const Overview::Column& column, const QRectF& place,
                              const QwtScaleMap& y) const {
    const auto heightOf = [&](double value) {
        return std::clamp(y.transform(isLogarithmic_ ? std::max(value, 1e-30) : value), place.top() - 2,
                          place.bottom() + 2);
    };
    const double gap = place.width() > 5 ? std::min(place.width() * 0.12, 12.0) : 0;
    const auto spanOf = [&](const Spread& spread, size_t band) {
        return isLogarithmic_ ? Range{0, spread.magnitudes[band]} : spread.values[band];
    };
    const auto drawBands = [&](const std::optional<Spread>& spread, double left, double width, const QColor& colour) {
        for (size_t band = 0; spread && band < Spread::kShares.size(); ++band) {
            const Range span = spanOf(*spread, band);
            const double top = heightOf(span.high);
            painter.fillRect(QRectF(left, top, width, std::max(heightOf(span.low) - top, 1.0)),
                             bandColour(colour, band));
        }
    };
    // Two thin bars would blur into one colour, so without room the second run is a mark at the end of each band.
    const bool isSideBySide = !overview_->secondTitle.empty() && place.width() > 10;
    const double width = (place.width() - 2 * gap) / (isSideBySide ? 2 : 1);
    drawBands(column.first, place.left() + gap, width, theme().baseline);
    if (isSideBySide) drawBands(column.second, place.left() + gap + width, width, theme().quantized);
    for (size_t band = 0; !isSideBySide && column.second && band < Spread::kShares.size(); ++band) {
        const Range span = spanOf(*column.second, band);
        for (const double end : {span.low, span.high})
            painter.fillRect(QRectF(place.left(), heightOf(end), place.width(), 1), theme().quantized);
    }
    if (!column.range) return;
    const auto [low, high] = *column.range;
    for (const double end : isLogarithmic_ ? std::vector{std::max(-low, high)} : std::vector{low, high})
        painter.fillRect(QRectF(place.left(), heightOf(end) - 2, place.width(), 3), theme().range);
}

void OverviewPlot::drawItems(QPainter* painter, const QRectF& area,
                             const QwtScaleMap maps[QwtAxis::AxisPositions]) const {
    Plot::drawItems(painter, area, maps);
    const QwtScaleMap& x = maps[QwtAxis::XBottom];
    const auto count = static_cast<double>(overview_->columns.size());
    const auto first = static_cast<size_t>(std::clamp(x.s1() + 0.5, 0.0, count));
    const auto end = static_cast<size_t>(std::clamp(x.s2() + 1.5, 0.0, count));
    const auto step = static_cast<size_t>(std::max(std::ceil(x.sDist() / std::max(x.pDist(), 1.0)), 1.0));
    for (size_t from = first / step * step; from < end; from += step) {
        const size_t to = std::min(from + step, overview_->columns.size());
        const QRectF place(QPointF(x.transform(static_cast<double>(from) - 0.5), area.top()),
                           QPointF(x.transform(static_cast<double>(to) - 0.5), area.bottom()));
        const auto marks = isSelected_.begin();
        if (std::any_of(marks + static_cast<int64_t>(from), marks + static_cast<int64_t>(to), std::identity())) {
            painter->fillRect(place.adjusted(-1, 0, 1, 0), translucent(theme().text, 45));
            painter->fillRect(QRectF(place.left() - 2, place.top(), place.width() + 4, 4), theme().accent);
        }
        drawColumn(*painter, overview_->pooled(from, to), place, maps[QwtAxis::YLeft]);
    }
}

const Overview::Column* OverviewPlot::columnAt(QPointF position) const {
    const QwtScaleMap x = canvasMap(QwtAxis::XBottom);
    const int64_t first = std::max<int64_t>(std::llround(x.invTransform(position.x() - 0.5)), 0);
    const int64_t last =
        std::min<int64_t>(std::llround(x.invTransform(position.x() + 0.5)), std::ssize(overview_->columns) - 1);
    if (first > last) return nullptr;
    return &*std::ranges::max_element(
        std::span(overview_->columns).subspan(first, last - first + 1), {},
        [](const Overview::Column& column) { return column.first ? column.first->magnitudes[0] : 0; });
}

QString OverviewPlot::readOutAt(QPointF position) const {
    const Overview::Column* column = columnAt(position);
    if (column == nullptr) return {};
    if (!column->first) return qt(column->name) + ": all zero";
    return QString("%1: %2 to %3; 99.9% within ±%4")
        .arg(qt(column->name), numberText(column->first->values[0].low), numberText(column->first->values[0].high),
             numberText(column->first->magnitudes[1]));
}

void OverviewPlot::clickAt(QPointF position) {
    if (const Overview::Column* column = columnAt(position)) emit tensorChosen(column->tensor);
}

std::string OverviewPlot::csv() const {
    std::vector<std::string> header{"tensor", "run"};
    for (const std::string_view band : Spread::kTitles)
        for (const char* figure : {"low", "high", "magnitude"}) header.push_back(formatted("{} {}", band, figure));
    std::string lines = csvLine(header);
    for (const Overview::Column& column : overview_->columns) {
        for (const auto& [spread, run] :
             {std::pair(&column.first, &overview_->firstTitle), {&column.second, &overview_->secondTitle}}) {
            if (!*spread) continue;
            std::vector<std::string> cells{column.name, *run};
            for (size_t band = 0; band < Spread::kShares.size(); ++band)
                for (const double figure :
                     {(*spread)->values[band].low, (*spread)->values[band].high, (*spread)->magnitudes[band]})
                    cells.push_back(formatted("{}", figure));
            lines += csvLine(cells);
        }
    }
    return lines;
}

}  // namespace ql
