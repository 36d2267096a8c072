#include "core/quant/graph/canonical.h"

#include "core/model/editor.h"
#include "core/model/inlining.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/graph/raise_opset.h"

namespace ql {
namespace {

/// Converts a model that computes in 16-bit floats to float32. Each activation keeps its id, and therefore its record.
/// Casts are added where a graph's inputs and outputs, or a node that cannot be converted, still need 16 bits.
class Float32Widener {
public:
    explicit Float32Widener(Model& model) : model_(model), before_(model), editor_(model) {}

    void run() {
        for (const TensorId id : before_.values.ids())
            if (wasHalf(id) && !before_[id].weight) model_[id].type.element = DType::Float32;
        const Uses uses(before_);
        for (const NodeId id : liveNodes(before_)) {
            for (TensorId& input : model_[id].inputs)
                if (bypassed_.contains(input)) input = bypassed_.at(input);
            followsItsInputs(before_[id]) ? widen(id, uses) : keepInHalf(id);
        }
        for (const GraphId graph : liveGraphs(before_)) keepInterfaceTypes(graph);
        editor_.sort();
        removeOrphans(model_, before_);
    }

private:
    bool wasHalf(TensorId id) const { return before_.values.has(id) && isHalf(before_.typeOf(id)); }

    /// Whether the node computes in float32 once its inputs are float32.
    bool followsItsInputs(const Node& node) const {
        return node.is("Cast") || (node.domain.empty() && !node.isMalformed && node.subgraphs().empty() &&
                                   !isRandom(node) && !hasTrait(node, OpTrait::Retypes) &&
                                   !handlesContainersOrText(node) && !node.isAny({"BitCast", "EyeLike"}) &&
                                   std::ranges::any_of(node.inputs, [&](TensorId id) { return wasHalf(id); }));
    }

    void addCast(TensorId from, TensorId to, NodeId origin) {
        editor_.addNode("Cast", {from}, to, origin, {{"to", static_cast<int64_t>(model_.typeOf(to))}});
    }

    void widen(NodeId id, const Uses& uses) {
        const Node& old = before_[id];
        for (size_t slot = 0; slot < old.inputs.size(); ++slot) {
            const TensorId input = old.inputs[slot];
            if (!wasHalf(input) || !before_[input].weight) continue;
            TensorId& wide = wideWeights_[input];
            if (!wide.valid())
                wide = editor_.addInitializer(kMainGraph, before_[input].name + "_fp32",
                                              Weight::widened(before_[input].weight));
            model_[id].inputs[slot] = wide;
        }
        if (!old.is("Cast") || (!wasHalf(old.input(0)) && !wasHalf(old.output()))) return;
        if (wasHalf(old.output())) model_[id].set("to", static_cast<int64_t>(DType::Float32));
        const TensorId input = model_[id].input(0);
        if (model_.typeOf(input) != DType::Float32 || model_.typeOf(old.output()) != DType::Float32 ||
            uses.isOutput[old.output()])
            return;
        bypassed_[old.output()] = input;
    }

    /// Leaves the node in 16 bits, with Casts on its inputs and outputs.
    void keepInHalf(NodeId id) {
        const Node& old = before_[id];
        for (size_t slot = 0; slot < old.inputs.size(); ++slot) {
            const TensorId input = old.inputs[slot];
            if (!wasHalf(input) || before_[input].weight) continue;
            const TensorId narrow = editor_.addValue(old.graph, before_[input].name + "_narrow", before_[input].type);
            addCast(model_[id].inputs[slot], narrow, id);
            model_[id].inputs[slot] = narrow;
        }
        for (size_t slot = 0; slot < old.outputs.size(); ++slot) {
            const TensorId output = old.outputs[slot];
            if (!wasHalf(output) || before_[output].weight) continue;
            const TensorId narrow = editor_.divertOutput(id, slot, "_narrow");
            model_[narrow].type.element = before_.typeOf(output);
            addCast(narrow, output, id);
        }
    }

    /// Adds a 16-bit tensor that replaces `id` as an input or output of `graph`. The new tensor takes over the name if
    /// `id` belongs to that graph.
    TensorId standIn(TensorId id, GraphId graph) {
        const TensorId narrow = editor_.addValue(graph, before_[id].name + "_fp32", before_[id].type);
        if (model_[id].graph == graph && model_[id].name == before_[id].name) {
            std::swap(model_[id].name, model_[narrow].name);
            std::swap(model_[id].info, model_[narrow].info);
        }
        return narrow;
    }

    /// Keeps the graph's inputs and outputs in their 16-bit types, with Casts just inside the graph.
    void keepInterfaceTypes(GraphId graph) {
        const Graph& old = before_[graph];
        const NodeId origin = old.nodes.empty() ? NodeId{0} : old.nodes.front();
        std::map<TensorId, TensorId> standIns;
        for (size_t i = 0; i < old.inputs.size(); ++i) {
            const TensorId id = old.inputs[i];
            if (!wasHalf(id) || before_[id].weight) continue;
            standIns[id] = standIn(id, graph);
            model_[graph].inputs[i] = standIns[id];
            addCast(standIns[id], id, origin);
        }
        for (size_t i = 0; i < old.outputs.size(); ++i) {
            const TensorId id = old.outputs[i];
            if (!wasHalf(id) || before_[id].weight) continue;
            if (!standIns.contains(id)) {
                standIns[id] = standIn(id, graph);
                addCast(id, standIns[id], before_[id].producer.valid() ? before_[id].producer : origin);
            }
            model_[graph].outputs[i] = standIns[id];
        }
    }

    Model& model_;
    const Model before_;
    Editor editor_;
    std::map<TensorId, TensorId> wideWeights_;
    std::map<TensorId, TensorId> bypassed_;  // maps the output of a Cast that has become a no-op to its input
};

}  // namespace

Model canonicalOf(Model model) {
    inlineFunctions(model);
    raiseForLayerNorm(model);
    const auto makesHalf = [&](const Node& node) {
        return !node.is("Constant") &&
               std::ranges::any_of(node.outputs, [&](TensorId id) { return isHalf(model.typeOf(id)); });
    };
    if (std::ranges::any_of(model.nodes, makesHalf)) Float32Widener(model).run();
    return model;
}

}  // namespace ql
