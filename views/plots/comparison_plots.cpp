#include "views/plots/comparison_plots.h"

#include "core/quant/statistics/distribution.h"
#include "views/plots/channel_plots.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

using Style = Plot::Series::Style;

double plotted(double sqnr) { return std::clamp(sqnr, -20.0, 160.0); }

QString sidesOf(const Comparison& comparison) {
    return qt(comparison.secondTitle + " against " + comparison.firstTitle);
}

/// Where two sets of samples count as different, and the first layer that is.
void markParting(const Comparison& comparison, Plot::Content& content) {
    if (content.series[0].points.empty()) return;
    content.series.push_back({"differs above this",
                              theme().faint,
                              Style::Guide,
                              {{0, kSameDistribution}, {content.series[0].points.back().x(), kSameDistribution}}});
    if (const TensorComparison* first = comparison.firstDivergentLayer(); first != nullptr && first->distances)
        content.series.push_back(
            {"first layer",
             theme().error,
             Style::Rings,
             {{static_cast<double>(comparison.rows[first->id]), first->distances->jensenShannon}}});
}

}  // namespace

Plot::Content depthPlot(const std::shared_ptr<const Comparison>& comparison, TensorId selected) {
    const bool hasValues = comparison->equalFeeds > 0;
    Plot::Content content{{{}, false, {}, indexText, "tensor, from the inputs to the outputs"},
                          {hasValues ? "SQNR, dB" : "JS distance"},
                          {{hasValues ? "accumulated" : "Jensen–Shannon", theme().quantized, Style::LineAndDots},
                           {"local", theme().baseline, Style::Dots},
                           {"selected", theme().text, Style::Rings}}};
    for (double x = 0; const TensorComparison& row : comparison->tensors) {
        if (row.isWeight) break;
        if (hasValues ? row.accumulated.noise > 0 : row.distances.has_value()) {
            content.series[0].points << QPointF(
                x, hasValues ? plotted(row.accumulated.sqnr()) : row.distances.value_or(Distances{}).jensenShannon);
            if (row.id == selected) content.series[2].points << content.series[0].points.back();
        }
        if (row.local.noise > 0) content.series[1].points << QPointF(x, plotted(row.local.sqnr()));
        ++x;
    }
    if (!hasValues) markParting(*comparison, content);
    content.title = sidesOf(*comparison) + ", along the depth";
    content.describe = [comparison, series = content.series, unit = QString(hasValues ? " dB" : "")](int which,
                                                                                                     int point) {
        const QPointF value = series[which].points[point];
        return qt(comparison->tensors[static_cast<size_t>(value.x())].name) + ": " + series[which == 1 ? 1 : 0].title +
               " " + numberText(value.y()) + unit;
    };
    return content;
}

Plot::Content quantilePlot(const Comparison& comparison, const TensorComparison& row) {
    constexpr int kEachSide = 60;
    Plot::Content content{{qt(comparison.firstTitle)},
                          {qt(comparison.secondTitle)},
                          {{"quantiles", theme().quantized, Style::Dots}, {"equal", theme().faint, Style::Guide}}};
    content.title = "Quantiles of " + qt(row.name);
    if (!row.distances) return content;
    const Distribution first(row.first.statistics);
    const Distribution second(row.second.statistics);
    const double reach = std::log(static_cast<double>(row.first.statistics.count) + 1);
    for (int i = -kEachSide; i <= kEachSide; ++i) {
        const double share = 1 / (1 + std::exp(-reach * i / kEachSide));
        content.series[0].points << QPointF(first.quantile(share), second.quantile(share));
    }
    for (const double end : {row.first.statistics.min, row.first.statistics.max})
        content.series[1].points << QPointF(end, end);
    return content;
}

Plot::Content channelPlot(const Comparison& comparison, const TensorComparison& row) {
    const QString title = "Channels of " + qt(row.name) + ": " + sidesOf(comparison);
    if (row.channels.empty())
        return {channelAxis(row.first),
                {"min and max"},
                {channelEnds(row.first, qt(comparison.firstTitle), theme().baseline),
                 channelEnds(row.second, qt(comparison.secondTitle), theme().quantized)},
                {},
                title};
    Plot::Content content{
        {"channel", false, {}, indexText}, {"dB"}, {{"accumulated SQNR", theme().quantized, Style::Dots}}, {}, title};
    for (size_t i = 0; i < row.channels.size(); ++i)
        if (row.channels[i].noise > 0)
            content.series[0].points << QPointF(static_cast<double>(i), plotted(row.channels[i].sqnr()));
    return content;
}

}  // namespace ql
