
#include "core/compare/overview.h"
#include "core/compare/report.h"
#include "core/support/chart.h"
#include "core/support/html.h"

namespace ql {
namespace {

using html::Chart;
using html::escaped;
using html::tableOf;

std::string depthChart(const std::vector<const TensorComparison*>& rows, bool hasValues) {
    Chart chart(1060, 260, {-0.5, static_cast<double>(rows.size()) - 0.5}, {0, hasValues ? 80.0 : 1.0});
    for (int level = 0; level <= 4; ++level)
        chart.addLevel(level * (hasValues ? 20 : 0.25),
                       hasValues ? formatted("{} dB", 20 * level) : formatted("{:g}", level / 4.0));
    chart.addEnds("inputs", "outputs");
    std::vector<std::pair<double, double>> points;
    for (double x = 0; const TensorComparison* row : rows) {
        if (hasValues ? row->accumulated.count > 0 : row->distances.has_value()) {
            const double y = hasValues ? row->accumulated.sqnr() : row->distances.value_or(Distances{}).jensenShannon;
            chart.addDot("second", x, points.emplace_back(x, y).second, formatted("{}: {:g}", row->name, y));
        }
        if (row->local.count > 0)
            chart.addDot("first", x, row->local.sqnr(),
                         formatted("{}: local {}", row->name, decibelText(row->local.sqnr())));
        ++x;
    }
    chart.addLine("second", points);
    return chart.svg();
}

std::string histogramChart(const TensorComparison& row) {
    constexpr int kDecades = 6;
    const BinGrid grid = sharedGrid(row.first.statistics, row.second.statistics, 64, row.step);
    Chart chart(340, 170, {grid.edges.front(), grid.edges.back()}, {-kDecades, 0});
    for (int decade = 0; decade <= kDecades; decade += 2)
        chart.addLevel(-decade, formatted("{:g}%", 100 * std::pow(10, -decade)));
    chart.addEnds(formatted("{:.3g}", grid.edges.front()), formatted("{:.3g}", grid.edges.back()));
    for (const auto& [kind, record] : {std::pair("first", &row.first), {"second", &row.second}}) {
        std::vector<std::pair<double, double>> points;
        for (size_t i = 0; const double share : sharesOn(grid, record->statistics)) {
            points.emplace_back(grid.edges[i], std::log10(std::max(share, 1e-30)));
            points.emplace_back(grid.edges[++i], points.back().second);
        }
        chart.addLine(kind, points);
    }
    return formatted("<figure><figcaption>{}{}</figcaption>{}</figure>", escaped(row.name),
                     row.accumulated.count > 0 ? ", " + decibelText(row.accumulated.sqnr()) : "", chart.svg());
}

}  // namespace

std::string comparisonHtml(const Comparison& comparison, const std::string& accuracy) {
    constexpr size_t kPlotted = 12;
    std::string html = formatted("<h1>Comparison</h1>\n<p>{}</p>\n{}",
                                 escaped(joinText(comparisonSummary(comparison), " ")), accuracy);
    std::vector<const TensorComparison*> rows;
    for (const TensorComparison& row : comparison.tensors)
        if (!row.isWeight) rows.push_back(&row);
    const bool hasValues = comparison.equalFeeds > 0;
    html += formatted(
        "<h2>Along the graph</h2>\n<p>{}</p>\n{}",
        hasValues ? "<span class=second>Accumulated</span> and <span class=first>local</span> SQNR; lower is worse."
                  : "Jensen–Shannon distance; higher is worse.",
        depthChart(rows, hasValues));

    html += overviewHtml(Overview::of(comparison, false), "Every activation");
    html += overviewHtml(Overview::of(comparison, true), "Every weight");

    std::erase_if(rows, [](const TensorComparison* row) { return !row->distances; });
    std::ranges::stable_sort(rows, {}, [&](const TensorComparison* row) {
        return hasValues ? row->accumulated.sqnr() : -row->distances.value_or(Distances{}).jensenShannon;
    });
    html += formatted(
        "<h2>The tensors that differ most</h2>\n<p>The share of the non-zero values in each bin: <span "
        "class=first>{}</span> and <span class=second>{}</span>.</p>\n",
        escaped(comparison.firstTitle), escaped(comparison.secondTitle));
    for (const TensorComparison* row : std::span(rows).first(std::min(kPlotted, rows.size())))
        html += histogramChart(*row);

    std::vector<std::vector<std::string>> feeds{{"input", "output SQNR"}};
    for (const auto& [feed, sqnr] : comparison.worstFeeds) feeds.push_back({feed, decibelText(sqnr)});
    if (feeds.size() > 1) html += "<h2>The inputs that suffer most</h2>\n" + tableOf(feeds);
    html += "<h2>Every tensor</h2>\n" + tableOf(comparisonRows(comparison, false));
    for (const auto& [title, names] : {std::pair(&comparison.firstTitle, &comparison.onlyInFirst),
                                       {&comparison.secondTitle, &comparison.onlyInSecond}})
        if (!names->empty())
            html += formatted("<h2>Only in {}</h2>\n<p>{}</p>\n", escaped(*title), escaped(joinText(*names)));
    return html::page("comparison", html);
}

}  // namespace ql
