#include "core/deploy/source_layers.h"

#include <ranges>
#include <unordered_map>

#include "core/compare/matching.h"
#include "core/model/operators.h"
#include "core/quant/graph/fused_groups.h"

namespace ql {
namespace {

/// A name that several nodes have gives an invalid id.
std::unordered_map<std::string_view, NodeId> nodesByName(const Model& model) {
    std::unordered_map<std::string_view, NodeId> named;
    for (const NodeId id : liveNodes(model))
        if (const auto [entry, isNew] = named.try_emplace(model[id].name, id); !isNew) entry->second = {};
    named.erase("");
    return named;
}

std::vector<TensorId> resultsOf(const Model& model, const IdVector<TensorId, bool>& constant) {
    std::vector<TensorId> results;
    for (const NodeId id : liveNodes(model))
        for (const TensorId output : model[id].outputs)
            if (output.valid() && !constant[output]) results.push_back(output);
    return results;
}

class Attribution {
public:
    Attribution(const Model& source, const Model& exported)
        : source_(source),
          exported_(exported),
          groups_(source),
          uses_(exported),
          constant_(constantTensors(exported)),
          sourceShapes_(shapeTensors(source)),
          layers_(exported.nodes.size()),
          narrowness_(source.nodes.size()) {}

    IdVector<NodeId, NodeId> find(const Engine& engine) {
        const auto mine = nodesByName(source_);
        for (const auto& [name, id] : nodesByName(exported_))
            if (const auto same = mine.find(name); id.valid() && same != mine.end() && same->second.valid() &&
                                                   source_[same->second].op == exported_[id].op)
                pair(id, same->second);
        for (const Match& match : matchActivations(source_, resultsOf(source_, constantTensors(source_)), exported_,
                                                   resultsOf(exported_, constant_), engine))
            if (const NodeId maker = makerOf(match.second); maker.valid() && !layers_[maker].valid())
                pair(maker, source_[match.first].producer);
        const std::vector<NodeId> nodes = liveNodes(exported_);
        for (const NodeId id : std::views::reverse(nodes))
            if (!layers_[id].valid()) layers_[id] = isConversion(id) ? servedByConversion(id) : servedByHelper(id);
        return layers_;
    }

private:
    bool isConversion(NodeId id) const { return onlyConverts(exported_, exported_[id]); }

    /// The node behind any conversions; invalid for an input or a weight.
    NodeId makerOf(TensorId id) const {
        NodeId maker = exported_[id].producer;
        while (maker.valid() && isConversion(maker)) maker = exported_[exported_[maker].input(0)].producer;
        return maker;
    }

    void pair(NodeId id, NodeId original) {
        const NodeId layer = layers_[id] = groups_.head[original];
        const Node& node = exported_[id];
        const bool readsLevels = isDequantized(exported_, node.input(0));
        const bool isNarrow = isHalf(exported_.typeOf(node.output())) ||
                              (isConvOrMatMul(node) && readsLevels && isDequantized(exported_, node.input(1)));
        narrowness_[layer] = std::max(narrowness_[layer], isNarrow ? kNarrow : readsLevels ? kBeside : kFloat);
    }

    int narrownessOf(NodeId layer) const { return layer.valid() ? narrowness_[layer] : kAbsent; }

    /// Of the layers that read the node's results, the first of the narrowest.
    NodeId readerOf(NodeId id) const {
        NodeId chosen;
        for (const TensorId output : exported_[id].outputs)
            for (const NodeId reader : output.valid() ? uses_.readers[output] : std::vector<NodeId>())
                if (const NodeId layer = passedOn_.contains(reader) ? passedOn_.at(reader) : layers_[reader];
                    narrownessOf(layer) > narrownessOf(chosen))
                    chosen = layer;
        return chosen;
    }

    /// Between two layers that are alike, narrowing serves the reader, and widening the maker.
    NodeId servedByConversion(NodeId id) {
        const Node& node = exported_[id];
        const NodeId reader = passedOn_[id] = readerOf(id);
        const NodeId maker = constant_[node.input(0)] ? NodeId() : makerOf(node.input(0));
        const NodeId made = maker.valid() ? layers_[maker] : NodeId();
        if (narrownessOf(made) != narrownessOf(reader))
            return narrownessOf(made) > narrownessOf(reader) ? made : reader;
        return exported_.typeOf(node.output()) == DType::Float32 ? made : reader;
    }

    /// A node that pairs with none was added for its reader, unless it may be one of that reader's lost neighbours.
    NodeId servedByHelper(NodeId id) const {
        const NodeId layer = readerOf(id);
        if (!layer.valid() || (exported_[id].output().valid() && constant_[exported_[id].output()])) return layer;
        for (const NodeId member : groups_.of(layer))
            for (const TensorId input : source_[member].inputs) {
                const NodeId feeder = input.valid() && !sourceShapes_[input] ? source_[input].producer : NodeId();
                if (feeder.valid() && !onlyConverts(source_, source_[feeder]) &&
                    narrowness_[groups_.head[feeder]] == kAbsent)
                    return {};
            }
        return layer;
    }

    static constexpr int kAbsent = 0, kFloat = 1, kBeside = 2, kNarrow = 3;

    const Model& source_;
    const Model& exported_;
    FusedGroups groups_;
    Uses uses_;
    IdVector<TensorId, bool> constant_, sourceShapes_;
    IdVector<NodeId, NodeId> layers_;
    IdVector<NodeId, int> narrowness_;   // of the source's layers: how surely the export has each in a low precision
    std::map<NodeId, NodeId> passedOn_;  // for a conversion, the layer that reads its result in the end
};

}  // namespace

IdVector<NodeId, NodeId> sourceLayersOf(const Model& source, const Model& exported, const Engine& engine) {
    return Attribution(source, exported).find(engine);
}

}  // namespace ql
