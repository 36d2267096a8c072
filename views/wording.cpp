#include "views/wording.h"

namespace ql {

QString precisionText(Precision precision) { return qt(presetOf(precision).title); }

QString badgeText(Precision precision) { return precisionText(precision).replace(" dyn", "d"); }

QString methodText(Method method) {
    constexpr std::array<const char*, kMethodNames.size()> kTitles{"min-max", "percentile", "entropy", "MSE"};
    return kTitles[static_cast<size_t>(method)];
}

QString recoveryText(Recovery recovery) {
    constexpr std::array<const char*, kRecoveryNames.size()> kTitles{
        "None: only ranges and rounding", "Auto: what pays and is quick", "Best: may take minutes"};
    return kTitles[static_cast<size_t>(recovery)];
}

QString numberText(double number) {
    const bool isWhole = std::abs(number) >= 9999.5 && std::abs(number) < 1e7;
    return isWhole ? QString::number(number, 'f', 0) : QString::number(number + 0.0, 'g', 4);  // adding 0 unsigns -0
}

QString sqnrText(double decibels) { return qt(decibelText(decibels)); }
QString choiceText(Precision precision, const std::string& whyNot) {
    return precisionText(precision) + (whyNot.empty() ? "" : ": " + qt(whyNot.substr(0, whyNot.find_first_of(",;"))));
}

QString estimateText(const QString& figure) { return "≈\u00A0" + figure; }

QString sensitivityText(const LayerSensitivity& layer) {
    const QString figure = qt(leadingFigure(layer.score));
    return layer.isEstimate ? estimateText(figure) : figure;
}

QString estimatedCostText(const Snapshot& snapshot, const std::vector<NodeId>& nodes, Precision precision) {
    if (!snapshot.estimates) return {};
    std::set<NodeId> layers;
    for (const NodeId id : nodes) layers.insert(snapshot.open->groups.head[id]);
    const std::optional<double> loss = snapshot.estimates->lossOf(layers, precision);
    return loss ? estimateText(qt(snapshot.estimates->textOf(*loss))) : QString();
}

QString klText(double divergence) { return qt(divergenceText(divergence)); }
QString millisecondsText(double milliseconds) { return QString::number(milliseconds, 'g', 3) + " ms"; }
QString shareTick(double share) { return share <= 1 ? numberText(100 * share) + "%" : ""; }

QString indexText(double index) {
    return index >= 0 && index == std::floor(index) ? QString::number(index, 'f', 0) : "";
}

QString scoreText(const Score& score) {
    return qt(formatted("{} · on {}", joinText(scoreFigures(score), " · "), countText(score.feeds(), "sample")));
}

QString shareText(double share) {
    if (share > 0 && share < 1e-6) return "<0.0001%";
    if (share < 1 && share > 0.999) return ">99.9%";
    return (share < 0.01 ? QString::number(100 * share, 'g', 2)
                         : QString::number(100 * share, 'f', share < 1 ? 1 : 0)) +
           "%";
}

QString plainTooltip(const QString& words) {
    return words.isEmpty() ? words : "<p style='white-space:pre-wrap'>" + words.toHtmlEscaped() + "</p>";
}

}  // namespace ql
