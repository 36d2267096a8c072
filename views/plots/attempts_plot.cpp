#include "views/plots/attempts_plot.h"

#include "core/analysis/attempts_report.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

using Style = Plot::Series::Style;

Plot::Axis axisOf(Cost cost) {
    if (cost == Cost::Measured) return {"measured time for one sample", false, {}, millisecondsText};
    if (cost == Cost::Time)
        return {"estimated time, of FP32's", false, {}, [](double share) { return numberText(100 * share) + "%"; }};
    return {"file size", false, {}, [](double bytes) { return qt(byteText(std::llround(std::max(bytes, 0.0)))); }};
}

}  // namespace

AttemptsPlot::AttemptsPlot(const Snapshot& snapshot, Cost cost, const Naming& naming) {
    const std::string basis = snapshot.basis();
    const History& history = *snapshot.history;
    std::map<int, QPointF> points;
    std::map<Precision, std::vector<int>> byBase;
    const bool byUserMetric = history.isByUserMetric(basis);
    bool isOfTokens = false;
    Range figures{HUGE_VAL, 0};
    for (int place = 0; place < std::ssize(history.attempts); ++place) {
        const Attempt& each = history.attempts[place];
        const std::optional<double> paid = each.costIn(cost);
        if (!paid || each.basis != basis || !each.quality || !std::isfinite(each.quality->level(byUserMetric)))
            continue;
        points[place] = {*paid, byUserMetric ? each.quality->level(true) : each.quality->figure()};
        byBase[each.recipe.base].push_back(place);
        isOfTokens = each.quality->isOfTokens;
        figures = {std::min(figures.low, points[place].y()), std::max(figures.high, points[place].y())};
    }
    const auto add = [&](Plot::Series series, std::vector<int> places) {
        std::erase_if(places, [&](int place) { return !points.contains(place); });
        for (const int place : places) series.points << points[place];
        content.series.push_back(std::move(series));
        attempts.push_back(std::move(places));
    };
    add({"best trade-offs", theme().faint, Style::Line}, history.frontier(cost, basis));
    for (const auto& [base, places] : byBase) add({precisionText(base), precisionColour(base), Style::Marks}, places);
    add({"now", theme().text, Style::Rings}, {history.find(snapshot.recipe)});
    content.x = axisOf(cost);
    content.y = isOfTokens ? Plot::Axis{"KL, less is better", true, Range{figures.low / 2, figures.high * 2}}
                           : Plot::Axis{"output SQNR, dB"};
    if (byUserMetric) content.y = {qt(history.metricTitle())};
    content.title = qt("Attempts on " + fileNameOf(snapshot.recipe.data.model));
    content.describe = [held = snapshot.history, places = attempts, naming](int series, int point) {
        const Attempt& each = held->attempts[places[series][point]];
        return qt(formatted("{}. {}: {}; click to adopt", places[series][point] + 1,
                            each.name.empty() ? summaryOf(each, naming) : each.name,
                            each.quality.value_or(Quality()).figureText()));
    };
}

}  // namespace ql
