#include "views/graph/colouring.h"

#include <unordered_map>

#include "core/quant/statistics/work.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr double kNone = -HUGE_VAL;

/// A figure for each node and for each input or output, where greater is hotter.
struct Measure {
    QString title, whenEmpty;
    std::function<double(NodeId)> ofNode;
    std::function<double(TensorId)> ofTensor;
    std::function<QString(double)> text;
    std::optional<Range> scale;  // else from the least figure to the greatest
};

Measure ofResults(Measure measure, const Snapshot& snapshot) {
    measure.ofNode = [&snapshot, ofTensor = measure.ofTensor](NodeId id) {
        return ofTensor(snapshot.open->resultOf(id));
    };
    return measure;
}

Measure errorMeasure(const Snapshot& snapshot) {
    if (snapshot.comparison && snapshot.comparison->equalFeeds == 0) {
        const auto distance = [&](TensorId id) {
            const TensorComparison* row = snapshot.comparisonOf(id);
            return row != nullptr && row->distances ? row->distances->jensenShannon : kNone;
        };
        return ofResults({"Jensen–Shannon distance", "", {}, distance, numberText, Range{0, 0.5}}, snapshot);
    }
    return ofResults({snapshot.isComparisonStale ? "Accumulated SQNR, out of date" : "Accumulated SQNR",
                      "Run, then quantize a node, to colour by error.",
                      {},
                      [&](TensorId id) { return -snapshot.accumulatedSqnr(id).value_or(HUGE_VAL); },
                      [](double heat) { return numberText(-heat) + " dB"; },
                      Range{-kErrorScale.high, -kErrorScale.low}},
                     snapshot);
}

Measure sensitivityMeasure(const Snapshot& snapshot) {
    std::map<NodeId, double> heats;
    if (snapshot.sensitivity)
        for (const LayerSensitivity& layer : snapshot.sensitivity->ranked) heats[layer.node] = -layer.quality();
    const auto ofNode = [&snapshot, heats](NodeId id) {
        const auto found = heats.find(snapshot.open->groups.head[id]);
        return found != heats.end() ? found->second : kNone;
    };
    const bool isOfTokens = snapshot.sensitivity && snapshot.sensitivity->isOfTokens();
    const bool isEstimated = snapshot.sensitivity && snapshot.sensitivity->estimates() > 0;
    return {QString(isOfTokens ? "KL divergence" : "Output SQNR") + " with this alone quantized" +
                (isEstimated ? ", estimated" : ""),
            "Rank the nodes, in Sensitivity, to colour by it.",
            ofNode,
            {},
            [=](double heat) { return isOfTokens ? klText(std::pow(10, heat / 10)) : sqnrText(-heat); }};
}

/// The heat is a time's square root, so that one slow layer does not turn all others cold.
Measure timeMeasure(const QString& title, const QString& whenEmpty,
                    const std::function<double(NodeId)>& millisecondsOf) {
    const auto ofNode = [=](NodeId id) { return millisecondsOf(id) > 0 ? std::sqrt(millisecondsOf(id)) : kNone; };
    return {title, whenEmpty, ofNode, {}, [](double heat) { return millisecondsText(heat * heat); }};
}

Measure exportTimeMeasure(const Snapshot& snapshot) {
    const ExportTimes* measured = snapshot.exportTimes.get();
    QString title;
    if (measured != nullptr) {
        title = qt(formatted("{} in {}", measured->file, titleOf(measured->runtime)));
        if (const double unmapped = measured->times.unmappedTotal(); unmapped > 0)
            title += ", " + shareText(unmapped / measured->times.total()) + " not mapped";
    }
    return timeMeasure(title, "Export, and verify, to colour by the export's time.", [&snapshot, measured](NodeId id) {
        const NodeId head = snapshot.open->groups.head[id];
        return measured != nullptr && measured->times.layers.has(head) ? measured->times.layers[head] : 0;
    });
}

Measure measureOf(const Snapshot& snapshot, Colouring colouring) {
    const auto magnitude = [&](TensorId id) {
        const TensorRecord* record = snapshot.recordOf(id);
        if (record == nullptr || !isFloat(snapshot.model().typeOf(id))) return kNone;
        const double size = record->statistics.magnitude();
        return record->statistics.infs + record->statistics.nans > 0 || size > 1e9 ? HUGE_VAL : std::log(size);
    };
    switch (colouring) {
        case Colouring::Range:
            return ofResults({"Greatest magnitude",
                              "Run to colour by range.",
                              {},
                              magnitude,
                              [](double heat) { return numberText(std::exp(heat)); }},
                             snapshot);
        case Colouring::Error: return errorMeasure(snapshot);
        case Colouring::Sensitivity: return sensitivityMeasure(snapshot);
        case Colouring::Time:
            return timeMeasure("FP32 time for one sample", "Run on the CPU to colour by time.",
                               [&](NodeId id) { return snapshot.millisecondsOf(id).value_or(0); });
        case Colouring::ExportTime: return exportTimeMeasure(snapshot);
        case Colouring::Macs:
            return {"MACs",
                    "Run samples, or give input sizes (Ctrl+I), to colour by MACs.",
                    [&](NodeId id) {
                        const ModelSizes::Layer& layer = snapshot.sizes()->layers[id];
                        return layer.isKnown && layer.macs > 0 ? std::sqrt(layer.macs) : kNone;
                    },
                    {},
                    [](double heat) { return qt(magnitudeText(heat * heat)); }};
        default:
            return {"Weights",
                    "No node has weights.",
                    [&](NodeId id) { return std::log(static_cast<double>(snapshot.open->weightBytesOf(id))); },
                    {},
                    [](double heat) { return qt(byteText(std::llround(std::exp(heat)))); }};
    }
}

void colourByHeat(const Scene& scene, const Measure& measure, Tint& tint) {
    std::vector<double> heats;
    Range seen{HUGE_VAL, -HUGE_VAL};
    for (const Diagram::Box& box : scene.diagram.boxes) {
        double& heat = heats.emplace_back(kNone);
        if (box.nodes.empty() && measure.ofTensor && scene.open->constant.has(box.tensor))
            heat = measure.ofTensor(box.tensor);
        for (const NodeId id : box.nodes)
            if (scene.sourceOf(id).valid()) heat = std::max(heat, measure.ofNode(scene.sourceOf(id)));
        if (std::isfinite(heat)) seen = {std::min(seen.low, heat), std::max(seen.high, heat)};
    }
    const Range scale = measure.scale.value_or(seen.low <= seen.high ? seen : Range{0, 1});
    for (const double heat : heats)
        tint.colours.push_back(heat == kNone ? theme().border.rgb()
                                             : heatColour((heat - scale.low) / std::max(scale.high - scale.low, 1e-9)));
    const bool isEmpty = std::ranges::count(heats, kNone) == std::ssize(heats);
    tint.legend = isEmpty ? Legend{measure.whenEmpty}
                          : Legend{measure.title, {}, measure.text(scale.low), measure.text(scale.high)};
}

Badge badgeOf(const Scene& scene, const Diagram::Box& box, const Snapshot& snapshot) {
    using Kind = Badge::Kind;
    if (box.stored != Precision::Fp32) return {Kind::Precision, box.stored};
    Badge badge;
    for (const NodeId id : box.nodes) {
        if (!scene.open->support.has(id)) continue;
        const Decision& decision = snapshot.decisionOf(id);
        const Support support = scene.open->support[id].support;
        if (support == Support::None) return {Kind::Broken};
        if (support == Support::Fallback && box.nodes.size() == 1 && decision.precision == Precision::Fp32)
            return {Kind::Fallback};
        if (!decision.computes) continue;
        const bool differs =
            badge.kind == Kind::Mixed || (badge.kind != Kind::None && badge.precision != decision.precision);
        badge = {differs                                 ? Kind::Mixed
                 : decision.precision == Precision::Fp32 ? Kind::Faint
                                                         : Kind::Precision,
                 std::max(badge.precision, decision.precision)};
    }
    return badge;
}

void colourByFamily(const Scene& scene, Tint& tint) {
    std::unordered_map<std::string_view, Family> known;
    std::set<Family> shown;
    for (const Diagram::Box& box : scene.diagram.boxes) {
        Family family = Family::Block;
        if (box.node().valid()) {
            const auto [entry, isNew] = known.try_emplace(scene.model()[box.node()].op);
            family = isNew ? entry->second = familyOf(scene.model()[box.node()]) : entry->second;
        }
        if (!box.nodes.empty()) shown.insert(family);
        tint.colours.push_back((box.nodes.empty() ? theme().border : familyColour(family)).rgb());
    }
    for (const Family family : shown) tint.legend.entries.emplace_back(familyColour(family), familyName(family));
}

/// Under other colourings, only the first few.
std::vector<int> ranksOf(const Scene& scene, const Snapshot& snapshot, Colouring colouring) {
    constexpr int kAlwaysShown = 10;
    std::vector<int> ranks(scene.boxCount());
    if (!snapshot.sensitivity) return ranks;
    for (int rank = 0; const LayerSensitivity& layer : snapshot.sensitivity->ranked) {
        if (++rank > kAlwaysShown && colouring != Colouring::Sensitivity) break;
        if (const int box = scene.boxOf(layer.node); box >= 0 && ranks[box] == 0)
            ranks[box] = layer.isEstimate ? -rank : rank;
    }
    return ranks;
}

void colourByPrecision(Tint& tint) {
    std::map<size_t, std::pair<QColor, QString>> shown;
    for (const Badge& badge : tint.badges) {
        const bool isMixed = badge.kind == Badge::Kind::Mixed;
        const QColor colour = isMixed ? kMixedColour : precisionColour(badge.precision);
        tint.colours.push_back((badge.kind == Badge::Kind::None ? theme().border : colour).rgb());
        if (badge.kind != Badge::Kind::None)
            shown.try_emplace(isMixed ? kPrecisions.size() : static_cast<size_t>(badge.precision), colour,
                              isMixed ? "mixed" : precisionText(badge.precision));
    }
    for (const auto& [order, entry] : shown) tint.legend.entries.push_back(entry);
}

}  // namespace

Tint::Tint(const Scene& scene, const Snapshot& snapshot, Colouring colouring)
    : ranks(ranksOf(scene, snapshot, colouring)) {
    badges.reserve(scene.diagram.boxes.size());
    for (const Diagram::Box& box : scene.diagram.boxes) badges.push_back(badgeOf(scene, box, snapshot));
    if (colouring == Colouring::Family) {
        colourByFamily(scene, *this);
    } else if (colouring == Colouring::Precision) {
        colourByPrecision(*this);
    } else {
        colourByHeat(scene, measureOf(snapshot, colouring), *this);
    }
    if (std::ranges::count(ranks, 0) < std::ssize(ranks))
        legend.note = std::ranges::min(ranks) < 0 ? "≈1 is the most sensitive layer, by estimate"
                                                  : "#1 is the most sensitive layer";
}

}  // namespace ql
