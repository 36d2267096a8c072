#include "core/quant/plan/left_out.h"

#include <numeric>

#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/statistics/work.h"

namespace ql {

std::vector<LeftOut> leftOutOf(const Plan& plan, const Records* records) {
    const Model& model = *plan.source;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    const IdVector<NodeId, double> macs = macsOf(model, records);
    using Kind = std::tuple<std::string, Precision, Precision>;
    std::map<Kind, std::vector<NodeId>> nodes;
    std::map<Kind, std::set<TensorId>> weights;
    std::set<TensorId> allWeights;
    for (const NodeId id : model.nodes.ids()) {
        const Node& node = model[id];
        const Decision& decision = plan.decisions[id];
        std::vector<TensorId> held = node.inputs;
        std::erase_if(held, [&](TensorId input) {
            return !isFloat(model.typeOf(input)) || !constant[input] || isDequantized(model, input) ||
                   node.body.valid() || (node.output().valid() && constant[node.output()]);
        });
        allWeights.insert(held.begin(), held.end());
        const auto isMatrix = [&](TensorId input) { return model[input].type.rank() > 1; };
        const bool hidesWeights = !decision.computes && decision.asked != Precision::Fp32 && !node.domain.empty() &&
                                  std::ranges::any_of(held, isMatrix);
        if (!decision.isLeftOut() && !hidesWeights) continue;
        const Kind kind(hidesWeights ? "its operator has no form in that precision" : decision.note, decision.precision,
                        decision.storage);
        nodes[kind].push_back(id);
        weights[kind].insert(held.begin(), held.end());
    }
    const auto valuesIn = [&](const std::set<TensorId>& tensors) {
        return std::accumulate(tensors.begin(), tensors.end(), 0.0,
                               [&](double sum, TensorId id) { return sum + elementsOf(model, id, nullptr); });
    };
    const double allMacs = totalMacs(macs);
    const double allValues = std::max(valuesIn(allWeights), 1.0);
    std::vector<LeftOut> all;
    for (const auto& [kind, ids] : nodes) {
        LeftOut& each = all.emplace_back(std::get<0>(kind), std::get<1>(kind), std::get<2>(kind), ids,
                                         valuesIn(weights[kind]) / allValues);
        for (const NodeId id : ids) each.macShare += macs[id] / allMacs;
    }
    std::ranges::stable_sort(all, std::greater(), [](const LeftOut& each) { return each.weightShare + each.macShare; });
    return all;
}

}  // namespace ql
