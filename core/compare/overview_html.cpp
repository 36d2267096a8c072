#include "core/compare/overview.h"
#include "core/support/chart.h"
#include "core/support/html.h"

namespace ql {
namespace {

void addColumn(html::Chart& chart, const Overview::Column& column, html::Chart::Span place, bool isSideBySide,
               const std::string& title) {
    const double gap = 0.08 * (place.high - place.low);
    const double middle = isSideBySide ? (place.low + place.high) / 2 : place.high - gap;
    const auto addBands = [&](std::string_view kind, const std::optional<Spread>& spread, html::Chart::Span x) {
        if (!spread) return;
        const std::string tip = formatted("{}: up to {:.4g}", title, spread->magnitudes[0]);
        for (size_t band = 0; const double size : spread->magnitudes)
            chart.addBar(kind, x, {-HUGE_VAL, std::log10(size)}, band++ == 0 ? tip : "");
    };
    const auto addMark = [&](std::string_view kind, double size) {
        chart.addLine(kind, {{place.low, std::log10(size)}, {place.high, std::log10(size)}});
    };
    addBands("first", column.first, {place.low + gap, middle});
    if (isSideBySide) addBands("second", column.second, {middle, place.high - gap});
    for (size_t band = 0; !isSideBySide && column.second && band < Spread::kShares.size(); ++band)
        addMark("second", column.second->magnitudes[band]);
    if (column.range) addMark("range", std::max(-column.range->low, column.range->high));
}

}  // namespace

std::string overviewHtml(const Overview& overview, std::string_view heading) {
    constexpr size_t kMostBars = 350;
    constexpr size_t kMostPairs = 100;  // two thinner bars would blur into one colour
    const size_t count = overview.columns.size();
    if (count == 0) return {};
    const Range extent = overview.extent(true);
    html::Chart chart(1060, 280, {0, static_cast<double>(count)}, {std::log10(extent.low), std::log10(extent.high)});
    for (auto decade = static_cast<int>(std::ceil(std::log10(extent.low))); decade < std::log10(extent.high); ++decade)
        chart.addLevel(decade, formatted("{:g}", std::pow(10, decade)));
    chart.addEnds("inputs", "outputs");
    const size_t step = (count + kMostBars - 1) / kMostBars;
    for (size_t first = 0; first < count; first += step) {
        const size_t end = std::min(first + step, count);
        addColumn(chart, overview.pooled(first, end), {static_cast<double>(first), static_cast<double>(end)},
                  !overview.secondTitle.empty() && count <= kMostPairs,
                  overview.columns[first].name + (end - first > 1 ? formatted(" and {} more", end - first - 1) : ""));
    }
    chart.addLine("limit", {{0, std::log10(kFloat16Max)}, {static_cast<double>(count), std::log10(kFloat16Max)}});
    const Overview::Column* outliers = overview.firstOutliers();
    return formatted(
        "<h2>{}</h2>\n<p>The magnitudes in <span class=first>{}</span>{}. From dark to light, the bands hold 50%, 90%, "
        "99.9% and all of the non-zero values. The lines are <span class=range>each quantized range</span> and <span "
        "class=limit>FP16's limit</span>.{}</p>\n{}",
        heading, html::escaped(overview.firstTitle),
        overview.secondTitle.empty()
            ? ""
            : formatted(" and <span class=second>{}</span>", html::escaped(overview.secondTitle)),
        outliers != nullptr ? html::escaped(formatted(" Outliers begin at '{}'.", outliers->name)) : "", chart.svg());
}

}  // namespace ql
