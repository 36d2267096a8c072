// Attention multiplies activations by activations. Recovery can do nothing for those products, and some lose much: a
// probability among 1,500 is mostly below one step. So their noise at the model's outputs is measured, and set against
// that of the layers with weights.

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/recovery/solver.h"

#include "core/quant/recovery/probe.h"
#include "core/quant/work.h"

namespace ql {
namespace {

/// Those that INT8 for the whole model would take: first the ones that read probabilities, then the others.
std::array<std::vector<NodeId>, 2> activationProducts(const PassContext& context,
                                                      const IdVector<NodeId, Decision>& decisions) {
    const Model& source = *context.result.source;
    const IdVector<TensorId, bool> constant = constantTensors(source);
    std::array<std::vector<NodeId>, 2> kinds;
    for (const NodeId id : liveNodes(source)) {
        const Node& node = source[id];
        if (!node.is("MatMul") || constant[node.input(0)] || constant[node.input(1)] ||
            !hasStaticRanges(decisions[id].precision))
            continue;
        const TensorRecord* record = context.records->find(node.input(0));
        kinds[record != nullptr && record->statistics.min >= 0 && record->statistics.max <= 1 ? 0 : 1].push_back(id);
    }
    return kinds;
}

std::set<NodeId> findCostly(const PassContext& context) {
    constexpr double kNegligible = 1e-3;  // 30 dB: nothing that is worth a slower model
    constexpr double kWorthwhile = 0.05;  // of the MACs
    const Model& source = *context.result.source;
    Recipe weighted = withoutEdits(context.result.recipe);
    const IdVector<NodeId, Decision> decisions = decide(source, weighted, context.records);
    const auto kinds = activationProducts(context, decisions);
    const IdVector<NodeId, double> macs = macsOf(source, context.records);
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
            alone[kind].rules.push_back({Rule::By::Node, labels[id], context.result.recipe.base});
            ownMacs[kind] += macs[id];
            costly.insert(id);
        }
        weightedMacs -= ownMacs[kind];
    }
    if (weightedMacs < 1) return {};
    if (!context.records->samples) return costly;
    const Probe probe(context, Probe::feedsFor(weightedMacs));
    const double others = scoreOfRecipe(probe, context, weighted).noise();
    for (size_t kind = 0; kind < kinds.size(); ++kind) {
        const double own = kinds[kind].empty() ? 0 : scoreOfRecipe(probe, context, alone[kind]).noise();
        if (own / ownMacs[kind] <= others / weightedMacs ||
            (own + others <= kNegligible && ownMacs[kind] >= kWorthwhile * weightedMacs))
            for (const NodeId id : kinds[kind]) costly.erase(id);
    }
    return costly;
}

}  // namespace

void weighActivationProducts(PassContext& context) {
    Plan& plan = context.result;
    if (!context.recovers() || !hasStaticRanges(plan.recipe.base) || context.records == nullptr ||
        context.records->isRandom)
        return;
    const auto kinds = activationProducts(context, plan.decisions);
    const auto isOpen = [&](NodeId id) { return !plan.decisions[id].isExplicit; };
    if (std::ranges::none_of(kinds[0], isOpen) && std::ranges::none_of(kinds[1], isOpen)) return;
    const std::shared_ptr<Solver> solver = Solver::of(context);
    const Solver::Subject subject{plan.recipe.base, plan.recipe.outputs};
    if (!solver || (context.solving == Solving::Later && !solver->costlyProducts.contains(subject))) {
        plan.isPending = true;
        return;
    }
    if (!solver->costlyProducts.contains(subject)) solver->costlyProducts[subject] = findCostly(context);
    for (const NodeId product : solver->costlyProducts[subject]) {
        if (!isOpen(product)) continue;
        context.overrule(
            product, Precision::Fp32,
            context.records->samples
                ? "it multiplies two activations, which was measured to cost more accuracy than it buys time"
                : "it multiplies two activations, and only samples can show what that costs");
    }
}

}  // namespace ql
