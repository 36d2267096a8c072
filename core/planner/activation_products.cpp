// Attention multiplies activations by activations. Recovery can do nothing for those MatMuls, and some lose much
// accuracy: in a softmax over 1,500 positions, most probabilities are below one quantization step. So their noise at
// the model's outputs is measured, and compared with that of the layers with weights.

#include "core/model/labels.h"
#include "core/model/operators.h"

#include "core/planner/searches.h"
#include "core/quant/decide/choose.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// Returns the MatMuls of two activations that would get static ranges, in two lists: those whose first operand holds
/// probabilities, and the others.
std::array<std::vector<NodeId>, 2> activationMatMuls(const Pipeline& pipeline,
                                                     const IdVector<NodeId, Decision>& decisions) {
    const Model& source = *pipeline.source;
    const IdVector<TensorId, bool> constant = constantTensors(source);
    std::array<std::vector<NodeId>, 2> kinds;
    for (const NodeId id : liveNodes(source)) {
        const Node& node = source[id];
        if (!node.is("MatMul") || constant[node.input(0)] || constant[node.input(1)] ||
            !hasStaticRanges(decisions[id].precision))
            continue;
        const TensorRecord* record = pipeline.records->find(node.input(0));
        kinds[record != nullptr && record->statistics.min >= 0 && record->statistics.max <= 1 ? 0 : 1].push_back(id);
    }
    return kinds;
}

}  // namespace

std::set<NodeId> findCostlyMatMuls(Pipeline& pipeline, const Recipe& recipe, const Progress& progress) {
    constexpr double kNegligible = 1e-3;  // a noise of 30 dB below the signal, which is not worth a slower model
    constexpr double kWorthwhile = 0.05;  // as a fraction of the MACs of the layers with weights
    const Model& source = *pipeline.source;
    Recipe weighted = recipe;
    const IdVector<NodeId, Decision> decisions = choosePrecisions(source, weighted, pipeline.records.get());
    const auto kinds = activationMatMuls(pipeline, decisions);
    if (kinds[0].empty() && kinds[1].empty()) return {};
    const IdVector<NodeId, double> macs = macsOf(source, pipeline.records.get());
    const auto labels = nodeLabels(source);
    double weightedMacs = 0;
    for (const NodeId id : macs.ids()) weightedMacs += hasStaticRanges(decisions[id].precision) ? macs[id] : 0;
    std::array<double, 2> ownMacs{};
    std::array<Recipe, 2> alone{weighted, weighted};
    std::set<NodeId> costly;
    for (size_t kind = 0; kind < kinds.size(); ++kind) {
        alone[kind].base = Precision::Fp32;
        for (const NodeId id : kinds[kind]) {
            weighted.rules.push_back({Rule::By::Node, labels[id], Precision::Fp32});
            alone[kind].rules.push_back({Rule::By::Node, labels[id], recipe.base});
            ownMacs[kind] += macs[id];
            costly.insert(id);
        }
        weightedMacs -= ownMacs[kind];
    }
    if (weightedMacs < 1) return {};
    if (!pipeline.records->samples) return costly;
    const Probe probe(pipeline, Probe::feedsFor(weightedMacs), progress);
    const double others = scoreTrial(pipeline, probe, weighted, {}, progress).noise();
    for (size_t kind = 0; kind < kinds.size(); ++kind) {
        const double own = kinds[kind].empty() ? 0 : scoreTrial(pipeline, probe, alone[kind], {}, progress).noise();
        // These MatMuls are quantized if they add no more noise for each MAC than the layers with weights do. They are
        // also quantized if they hold a worthwhile share of the MACs, and the total noise is still negligible.
        if (own / ownMacs[kind] <= others / weightedMacs ||
            (own + others <= kNegligible && ownMacs[kind] >= kWorthwhile * weightedMacs))
            for (const NodeId id : kinds[kind]) costly.erase(id);
    }
    return costly;
}

}  // namespace ql
