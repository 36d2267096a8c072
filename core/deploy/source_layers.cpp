#include "core/deploy/source_layers.h"

#include <ranges>
#include <unordered_map>

#include "core/compare/matching.h"
#include "core/model/operators.h"
#include "core/quant/graph/fused_groups.h"

namespace ql {
namespace {

/// Maps each node name to its node. A name that several nodes share maps to an invalid id.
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

/// Implements sourceLayersOf(). Nodes are paired by name, then by matching activations. Each remaining node is
/// attributed to a neighbouring layer.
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
          precisionRanks_(source.nodes.size()) {}

    IdVector<NodeId, NodeId> find(const Engine& engine) {
        const auto sourceNodes = nodesByName(source_);
        for (const auto& [name, id] : nodesByName(exported_))
            if (const auto same = sourceNodes.find(name); id.valid() && same != sourceNodes.end() &&
                                                          same->second.valid() &&
                                                          source_[same->second].op == exported_[id].op)
                pair(id, same->second);
        for (const Match& match : matchActivations(source_, resultsOf(source_, constantTensors(source_)), exported_,
                                                   resultsOf(exported_, constant_), engine))
            if (const NodeId producer = producerOf(match.second); producer.valid() && !layers_[producer].valid())
                pair(producer, source_[match.first].producer);
        const std::vector<NodeId> nodes = liveNodes(exported_);
        for (const NodeId id : std::views::reverse(nodes))
            if (!layers_[id].valid()) layers_[id] = isConversion(id) ? layerOfConversion(id) : layerOfUnpairedNode(id);
        return layers_;
    }

private:
    bool isConversion(NodeId id) const { return onlyConverts(exported_, exported_[id]); }

    /// Returns the tensor's producer, skipping any conversions. The id is invalid for a model input or a weight.
    NodeId producerOf(TensorId id) const {
        NodeId producer = exported_[id].producer;
        while (producer.valid() && isConversion(producer)) producer = exported_[exported_[producer].input(0)].producer;
        return producer;
    }

    void pair(NodeId id, NodeId original) {
        const NodeId layer = layers_[id] = groups_.head[original];
        const Node& node = exported_[id];
        const bool readsQuantized = isDequantized(exported_, node.input(0));
        const bool isLowPrecision = isHalf(exported_.typeOf(node.output())) ||
                                    (isConvOrMatMul(node) && readsQuantized && isDequantized(exported_, node.input(1)));
        precisionRanks_[layer] = std::max(precisionRanks_[layer], isLowPrecision   ? kLowPrecision
                                                                  : readsQuantized ? kQuantizedInput
                                                                                   : kFloat);
    }

    int precisionRankOf(NodeId layer) const { return layer.valid() ? precisionRanks_[layer] : kUnpaired; }

    /// Returns the layer that reads the node's results. Of several, it is the first with the highest precision rank.
    NodeId readerOf(NodeId id) const {
        NodeId chosen;
        for (const TensorId output : exported_[id].outputs)
            for (const NodeId reader : output.valid() ? uses_.readers[output] : std::vector<NodeId>())
                if (const NodeId layer = finalReaders_.contains(reader) ? finalReaders_.at(reader) : layers_[reader];
                    precisionRankOf(layer) > precisionRankOf(chosen))
                    chosen = layer;
        return chosen;
    }

    /// Attributes a conversion to its producer's or its reader's layer, whichever has the higher precision rank. If
    /// they tie, a conversion to float32 goes to the producer, and any other to the reader.
    NodeId layerOfConversion(NodeId id) {
        const Node& node = exported_[id];
        const NodeId reader = finalReaders_[id] = readerOf(id);
        const NodeId producer = constant_[node.input(0)] ? NodeId() : producerOf(node.input(0));
        const NodeId producerLayer = producer.valid() ? layers_[producer] : NodeId();
        if (precisionRankOf(producerLayer) != precisionRankOf(reader))
            return precisionRankOf(producerLayer) > precisionRankOf(reader) ? producerLayer : reader;
        return exported_.typeOf(node.output()) == DType::Float32 ? producerLayer : reader;
    }

    /// Attributes any other unpaired node to its reader's layer. Returns an invalid id if a source layer that feeds the
    /// reader is unpaired too, since the node may then be that layer.
    NodeId layerOfUnpairedNode(NodeId id) const {
        const NodeId layer = readerOf(id);
        if (!layer.valid() || (exported_[id].output().valid() && constant_[exported_[id].output()])) return layer;
        for (const NodeId member : groups_.of(layer))
            for (const TensorId input : source_[member].inputs) {
                const NodeId feeder = input.valid() && !sourceShapes_[input] ? source_[input].producer : NodeId();
                if (feeder.valid() && !onlyConverts(source_, source_[feeder]) &&
                    precisionRanks_[groups_.head[feeder]] == kUnpaired)
                    return {};
            }
        return layer;
    }

    /// Precision ranks say how surely the export computes a source layer in low precision. In rising order: the layer
    /// has no paired node, it is in float, its first input is dequantized, or it computes in 16-bit floats or on
    /// quantized operands.
    static constexpr int kUnpaired = 0, kFloat = 1, kQuantizedInput = 2, kLowPrecision = 3;

    const Model& source_;
    const Model& exported_;
    FusedGroups groups_;
    Uses uses_;
    IdVector<TensorId, bool> constant_, sourceShapes_;
    IdVector<NodeId, NodeId> layers_;
    IdVector<NodeId, int> precisionRanks_;   // for each source layer
    std::map<NodeId, NodeId> finalReaders_;  // for each conversion, the layer that finally reads its result
};

}  // namespace

IdVector<NodeId, NodeId> sourceLayersOf(const Model& source, const Model& exported, const Engine& engine) {
    return Attribution(source, exported).find(engine);
}

}  // namespace ql
