#include "core/model/sizing.h"

#include <ranges>

#include "core/model/topology.h"

namespace ql {

std::vector<NodeId> sizingRoundings(const Model& model) {
    const IdVector<TensorId, bool> isShape = shapeTensors(model);
    IdVector<TensorId, bool> setsSize(model.values.size());
    std::vector<NodeId> roundings;
    for (const NodeId id : std::views::reverse(model[kMainGraph].nodes)) {
        const Node& node = model[id];
        const bool leadsToSize =
            std::ranges::any_of(node.outputs, [&](TensorId output) { return output.valid() && setsSize[output]; });
        if (leadsToSize && node.isAny({"Ceil", "Floor", "Round"}) && !isShape[node.output()]) {
            roundings.push_back(id);
        } else if (!node.isAny({"Shape", "Size"})) {
            for (size_t slot = 0; slot < node.inputs.size(); ++slot)
                if (node.inputs[slot].valid() && (leadsToSize || node.isAny({"Range", "ConstantOfShape", "Loop"}) ||
                                                  (slot == 1 && node.isAny({"Expand", "Tile", "Reshape"}))))
                    setsSize[node.inputs[slot]] = true;
        }
    }
    return roundings;
}

IdVector<NodeId, bool> nodesThatSetSizes(const Model& model) {
    IdVector<NodeId, bool> found(model.nodes.size());
    for (std::vector<NodeId> pending = sizingRoundings(model); !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (!id.valid() || found[id] || model[id].isAny({"Shape", "Size"})) continue;
        found[id] = true;
        for (const TensorId input : readsOf(model, id)) pending.push_back(model[input].producer);
    }
    return found;
}

}  // namespace ql
