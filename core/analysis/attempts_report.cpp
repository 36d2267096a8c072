#include "core/analysis/attempts_report.h"

#include "core/analysis/what_if.h"
#include "core/support/chart.h"
#include "core/support/html.h"

namespace ql {
namespace {

std::string qualityText(const std::optional<Quality>& quality) {
    if (!quality) return "";
    return (quality->custom ? formatted("{} {}, ", quality->custom->title(), quality->custom->valueText()) : "") +
           quality->figureText() + (quality->accuracy ? ", " + percentText(*quality->accuracy) + " accuracy" : "");
}

/// Labels the level `scale.decibels` on a chart's axis of quality.
std::string labelOf(const Quality& scale, bool byUserMetric) {
    if (byUserMetric) return formatted("{:.4g}", scale.decibels);
    return scale.isOfTokens ? formatted("{:.2g}", scale.figure()) : scale.figureText();
}

/// Returns an HTML section that plots quality against this cost, or an empty string if no attempt can be plotted.
std::string chartOf(const History& history, const std::string& basis, Cost cost) {
    std::map<int, std::pair<double, double>> points;
    const bool byUserMetric = history.isByUserMetric(basis);
    Quality scale;
    for (int index = 0; const Attempt& each : history.attempts) {
        const std::optional<double> attemptCost = each.costIn(cost);
        if (attemptCost && each.basis == basis && each.quality && std::isfinite(each.quality->level(byUserMetric)))
            points[index] = {*attemptCost, (scale = *each.quality).level(byUserMetric)};
        ++index;
    }
    if (points.empty()) return {};
    double most = 0;
    html::Chart::Span y{HUGE_VAL, -HUGE_VAL};
    for (const auto& [index, point] : points) {
        most = std::max(most, 1.08 * point.first);
        y = {std::min(y.low, point.second), std::max(y.high, point.second)};
    }
    const double margin = byUserMetric ? 0.1 * (y.high - y.low) + 1e-3 * std::abs(y.high) + 1e-12 : 2;
    y = {y.low - margin, y.high + margin};
    html::Chart chart(1060, 280, {0, most}, y);
    for (int level = 0; level <= 4; ++level) {
        scale.decibels = std::lerp(y.low, y.high, level / 4.0);
        chart.addLevel(scale.decibels, labelOf(scale, byUserMetric));
    }
    chart.addEnds("0", cost == Cost::Size   ? byteText(std::llround(most))
                       : cost == Cost::Time ? percentText(most) + " of FP32's"
                                            : formatted("{:.2f}", most) + " ms");
    const std::vector<int> frontier = history.frontier(cost, basis);
    std::vector<std::pair<double, double>> line;
    for (const int index : frontier)
        if (points.contains(index)) line.push_back(points[index]);
    chart.addLine("second", line);
    for (const auto& [index, point] : points) {
        const bool isBest = std::ranges::count(frontier, index) > 0;
        chart.addDot(isBest ? "second" : "first", point.first, point.second,
                     formatted("{}. {}", index + 1, summaryOf(history.attempts[index])));
        if (isBest) chart.addLabel(point.first, point.second, std::to_string(index + 1));
    }
    constexpr std::array<std::string_view, kCostNames.size()> kTitles{"estimated time", "size", "measured time"};
    const std::string_view measure = scale.isOfTokens ? "KL divergence" : "Output SQNR";
    return formatted(
        "<h2>{} against {}</h2>\n<p>Up and to the left is better. <span class=second>The best trade-offs</span> are "
        "joined; <span class=first>the others</span> are beaten in both, or are not fit to deploy.</p>\n{}",
        byUserMetric ? history.metricTitle() : std::string(measure), nameIn(kTitles, cost), chart.svg());
}

}  // namespace

std::string summaryOf(const Attempt& attempt, const Naming& naming) {
    const std::string changes = changeText(changesBetween({.target = attempt.recipe.target}, attempt.recipe, naming));
    return attempt.recipe.base != Precision::Fp32 ? changes : changes.empty() ? "FP32" : "FP32, " + changes;
}

std::vector<std::vector<std::string>> historyRows(const History& history, const std::string& basis) {
    std::vector<std::vector<std::string>> rows{
        {"", "recipe", "quality", "unseen", "size", "MACs quantized", "estimated time"}};
    const bool isTimed = !history.frontier(Cost::Measured, basis).empty();
    if (isTimed) rows[0].emplace_back("measured time");
    const std::set<int> best = history.bestTradeOffs(basis);
    for (int index = 0; const Attempt& each : history.attempts) {
        rows.push_back({formatted("{}{}", index + 1, best.contains(index) ? " *" : ""),
                        formatted("{}{}{}", each.name, each.name.empty() ? "" : ": ", summaryOf(each)),
                        qualityText(each.quality) + (each.basis == basis ? "" : ", on other samples") +
                            (each.isFit ? "" : ", not fit to deploy"),
                        each.unseenChange ? each.unseenText() : qualityText(each.unseen), byteText(each.bytes),
                        percentText(each.share), percentText(each.time)});
        if (isTimed)
            rows.back().push_back(
                each.timing ? formatted("{:.2f} ms in {}", each.timing->milliseconds, titleOf(each.timing->runtime))
                            : "");
        ++index;
    }
    return rows;
}

std::string historyPage(const History& history, const std::string& basis, const std::string& model,
                        const std::string& grounds) {
    std::string page =
        formatted("<h1>Attempts on {}</h1>\n<p>{}</p>\n", html::escaped(fileNameOf(model)), html::escaped(grounds));
    for (const Cost cost : {Cost::Size, Cost::Time, Cost::Measured}) page += chartOf(history, basis, cost);
    return html::page("attempts", formatted("{}<h2>Every attempt</h2>\n<p>A star marks a best trade-off.</p>\n{}", page,
                                            html::tableOf(historyRows(history, basis))));
}

std::string describeEvidence(const Recipe& recipe, size_t feeds) {
    return formatted(
        "Quality is against FP32 on the {} that calibrate; {}", countText(feeds, "input"),
        !recipe.data.testSamples.empty() ? formatted("unseen, on the test set {}.", fileNameOf(recipe.data.testSamples))
        : heldOutFeeds(feeds).size() >= kLeastForInterval
            ? "unseen is how a quarter of them change when only the others calibrate, with the 95% interval."
            : "they are too few to tell how unseen ones fare.");
}

}  // namespace ql
