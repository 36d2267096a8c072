#include "core/analysis/attempts.h"

#include <numeric>

#include <ranges>
#include "core/quant/emit/trim.h"
#include "core/quant/statistics/work.h"

namespace ql {

Quality Quality::of(const Score& score) {
    return {score.decibels(score.isOfTokens), score.isOfTokens, score.accuracy(), score.custom};
}

std::string Quality::figureText() const {
    return isOfTokens ? "KL " + divergenceText(figure()) : decibelText(decibels);
}

std::string Quality::changeFrom(const Quality& before) const {
    if (!std::isfinite(decibels - before.decibels)) return {};
    return isOfTokens ? formatted("KL ×{:.3g}", figure() / before.figure())
                      : formatted("{:+.1f} dB", decibels - before.decibels);
}

Attempt Attempt::of(const Recipe& recipe, const Plan& plan, const Records* records) {
    const CostModel costs(*plan.source, records, Cost::Time);
    const auto shares = macShares(plan, costs.macs());
    return {.recipe = recipe.withFilesOf({}),
            .isFit = !plan.hasFatalProblem(),
            .bytes = exportedBytes(plan),
            .share = std::min(std::accumulate(shares.begin() + 1, shares.end(), 0.0), 1.0),
            .time = costs.of(plan)};
}

std::string Attempt::unseenText() const {
    if (unseenChange) return unseenChange->text();
    return unseen ? unseen->figureText() : "";
}

std::optional<double> Attempt::costIn(Cost cost) const {
    if (cost == Cost::Measured) return timing ? std::optional(timing->milliseconds) : std::nullopt;
    return cost == Cost::Size ? static_cast<double>(bytes) : time;
}

std::string basisOf(const Model& model, const Records& records, const std::string& outputs) {
    std::string figures = formatted("{} {}", records.feeds, outputs);
    for (const TensorId id : model.outputs())
        // Four significant digits are few enough that another CPU gives the same fingerprint.
        if (const TensorRecord* record = records.find(id))
            figures += formatted(" {} {:.4g} {:.4g} {:.4g}", record->statistics.count, record->statistics.min,
                                 record->statistics.max, record->statistics.deviation());
    return Key().with(figures).hex().substr(0, 12);
}

int History::find(const Recipe& recipe) const {
    const auto found =
        std::ranges::find_if(attempts, [&](const Attempt& each) { return each.recipe.makesSameChoices(recipe); });
    return found != attempts.end() ? static_cast<int>(found - attempts.begin()) : -1;
}

int History::record(Attempt attempt, const Recipe* from) {
    const int index = find(attempt.recipe);
    if (index < 0) {
        attempt.parent = from != nullptr ? find(*from) : -1;
        attempts.push_back(std::move(attempt));
        return static_cast<int>(attempts.size()) - 1;
    }
    Attempt& existing = attempts[index];
    std::tie(attempt.name, attempt.parent) = std::tie(existing.name, existing.parent);
    if (attempt.basis == existing.basis) {
        if (!attempt.quality) attempt.quality = existing.quality;
        if (!attempt.unseen)
            std::tie(attempt.unseen, attempt.unseenChange) = std::tie(existing.unseen, existing.unseenChange);
        if (!attempt.timing && existing.timing)
            std::tie(attempt.timing, attempt.bytes) = std::tie(existing.timing, existing.bytes);
    }
    existing = std::move(attempt);
    return index;
}

std::string History::metricTitle() const {
    for (const Attempt& each : attempts | std::views::reverse)
        if (each.quality && each.quality->custom) return each.quality->custom->title();
    return Estimate{"custom"}.title();
}

bool History::isByUserMetric(const std::string& basis) const {
    bool hasAny = false;
    for (const Attempt& each : attempts) {
        if (!each.quality || each.basis != basis) continue;
        if (!each.quality->custom) return false;
        hasAny = true;
    }
    return hasAny;
}

std::vector<int> History::frontier(Cost cost, const std::string& basis) const {
    struct Point {
        double cost;
        Rank rank;
        int index;
    };
    const bool byUserMetric = isByUserMetric(basis);
    std::vector<Point> points;
    for (int index = 0; const Attempt& each : attempts) {
        const std::optional<double> attemptCost = each.costIn(cost);
        if (attemptCost && each.isFit && each.quality && each.basis == basis && each.quality->decibels > -HUGE_VAL)
            points.push_back({*attemptCost, each.quality->rank(byUserMetric), index});
        ++index;
    }
    std::ranges::stable_sort(
        points, [](const Point& a, const Point& b) { return a.cost != b.cost ? a.cost < b.cost : a.rank > b.rank; });
    std::vector<int> best;
    for (const Point* last = nullptr; const Point& point : points) {
        if (last != nullptr && point.rank <= last->rank) continue;
        last = &point;
        best.push_back(point.index);
    }
    return best;
}

std::set<int> History::bestTradeOffs(const std::string& basis) const {
    std::set<int> best;
    for (const Cost cost : {Cost::Size, Cost::Time, Cost::Measured})
        for (const int index : frontier(cost, basis))
            // An attempt that is estimated to be no faster than FP32 is not a trade-off for time.
            if (cost != Cost::Time || attempts[index].time < 1) best.insert(index);
    return best;
}

std::string History::gainOf(int attempt) const {
    const Attempt& own = attempts[attempt];
    if (own.parent < 0) return {};
    const Attempt& parent = attempts[own.parent];
    return own.quality && parent.quality && own.basis == parent.basis ? own.quality->changeFrom(*parent.quality) : "";
}

}  // namespace ql
