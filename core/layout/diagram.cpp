#include "core/layout/diagram.h"

#include "core/layout/blocks.h"
#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/schema.h"
#include "core/model/topology.h"

namespace ql {
namespace {

constexpr size_t kFewestInBundle = 6;

class DiagramBuilder {
public:
    DiagramBuilder(const Model& model, const Scopes* scopes, const DiagramOptions& options, Diagram& diagram)
        : model_(model),
          scopes_(scopes),
          options_(options),
          diagram_(diagram),
          constant_(constantTensors(model)),
          hidden_(options.hidesShapes ? shapeTensors(model) : constant_),
          unconverted_(model.values.size()),
          producerBoxes_(model.values.size(), -1) {
        for (const TensorId id : model.values.ids()) unconverted_[id] = id;
        diagram.boxOf.assign(model.nodes.size(), -1);
    }

    void build() {
        const Graph& graph = model_[options_.graph];
        addInputs(graph.inputs);
        std::vector<NodeId> conversions;
        std::vector<NodeId> nodes;
        for (const NodeId id : graph.nodes) {
            const Node& node = model_[id];
            if (node.output().valid() && hidden_[node.output()]) continue;
            const bool folds = options_.foldsConversions && onlyConverts(model_, node) &&
                               !node.isAny({"Identity", "Sum"}) && !hidden_[node.input(0)];
            (folds ? conversions : nodes).push_back(id);
            for (const TensorId output : node.outputs)
                if (folds && output.valid()) unconverted_[output] = unconverted_[node.input(0)];
        }
        for (const std::vector<NodeId>& block : blocksOf(nodes)) addBlock(block);
        for (const NodeId id : conversions) addConversion(id);
        addOutputs(graph.outputs);
    }

private:
    /// Adds a box for each bundle among the ports, and returns the box of each port that is in one.
    std::map<TensorId, int> addBundles(const std::vector<TensorId>& ports) {
        std::map<TensorId, int> boxes;
        if (!options_.foldsPorts) return boxes;
        for (const auto& [stem, members] : bundlesOf(model_, ports)) {
            for (const TensorId id : members) boxes[id] = static_cast<int>(diagram_.boxes.size());
            diagram_.boxes.push_back({.tensor = members.front(),
                                      .title = formatted("{}* ×{}", stem, members.size()),
                                      .ports = std::ssize(members)});
        }
        return boxes;
    }

    void addInputs(const std::vector<TensorId>& inputs) {
        for (const auto& [input, box] : addBundles(inputs)) producerBoxes_[input] = box;
        for (const TensorId input : inputs)
            if (!constant_[input]) producerBox(input);
    }

    void addOutputs(const std::vector<TensorId>& outputs) {
        std::vector<int> sources;  // first, since an output that an outer graph makes gets a box before its own
        sources.reserve(outputs.size());
        for (const TensorId output : outputs) sources.push_back(hidden_[output] ? -1 : producerBox(output));
        const std::map<TensorId, int> bundled = addBundles(outputs);
        std::set<std::pair<int, int>> joined;
        for (size_t i = 0; i < outputs.size(); ++i) {
            if (!bundled.contains(outputs[i]))
                diagram_.boxes.push_back({.tensor = outputs[i], .title = model_[outputs[i]].name});
            const int box =
                bundled.contains(outputs[i]) ? bundled.at(outputs[i]) : static_cast<int>(diagram_.boxes.size()) - 1;
            if (sources[i] >= 0 && joined.emplace(sources[i], box).second) diagram_.edges.push_back({sources[i], box});
        }
    }

    /// Returns the index of the box that produces the tensor. A graph input, or a tensor from an outer graph, gets its
    /// box on the first call.
    int producerBox(TensorId id) {
        int& producer = producerBoxes_[unconverted_[id]];
        if (producer >= 0) return producer;
        diagram_.boxes.push_back({.tensor = unconverted_[id], .title = model_[unconverted_[id]].name});
        return producer = static_cast<int>(diagram_.boxes.size()) - 1;
    }

    /// Returns the outermost folded scope that contains the node, or an invalid id if there is none.
    ScopeId foldedScopeOf(NodeId id) const {
        ScopeId fold;
        for (ScopeId scope = scopes_->of[id]; scope.valid() && (*scopes_)[scope].parent.valid();
             scope = (*scopes_)[scope].parent)
            if (!options_.unfolded.contains(scope)) fold = scope;
        return fold;
    }

    std::vector<std::vector<NodeId>> blocksOf(const std::vector<NodeId>& nodes) const {
        std::vector<std::vector<NodeId>> blocks;
        if (!options_.foldsScopes) {
            for (const NodeId id : nodes) blocks.push_back({id});
            return blocks;
        }
        IdVector<NodeId, int> items(model_.nodes.size(), -1);
        std::vector<std::vector<int>> sources(nodes.size());
        std::vector<int> groups(nodes.size());
        for (int item = 0; const NodeId id : nodes) {
            for (const TensorId read : readsOf(model_, id))
                if (const NodeId producer = model_[unconverted_[read]].producer;
                    producer.valid() && items[producer] >= 0)
                    sources[item].push_back(items[producer]);
            const ScopeId fold = foldedScopeOf(id);
            groups[item] = fold.valid() ? static_cast<int>(nodes.size()) + fold.index : item;
            items[id] = item++;
        }
        for (const std::vector<int>& block : layout::gatherBlocks(sources, groups))
            std::ranges::transform(block, std::back_inserter(blocks.emplace_back()),
                                   [&](int item) { return nodes[item]; });
        return blocks;
    }

    Precision storedPrecision(const Node& node) const {
        if (node.op.starts_with("QLinear") || node.op.ends_with("Integer")) return Precision::Int8;
        if (node.op == "MatMulNBits" || node.op == "GatherBlockQuantized") {
            const Attribute* bits = node.find("bits");
            const int64_t* count = bits != nullptr ? std::get_if<int64_t>(&bits->value) : nullptr;
            return count != nullptr && *count == 8 ? Precision::W8 : Precision::W4;
        }
        if (onlyConverts(model_, node) || !node.input(0).valid()) return Precision::Fp32;
        DType type = model_.typeOf(node.input(0));
        if (isDequantized(model_, node.input(0)) && (!isConvOrMatMul(node) || isDequantized(model_, node.input(1)))) {
            type = model_.typeOf(model_[model_[node.input(0)].producer].input(0));
            return type == DType::Float8E4M3 ? Precision::Fp8
                   : storedBits(type) == 16  ? Precision::W8A16
                                             : Precision::Int8;
        }
        return type == DType::Float16 ? Precision::Fp16 : type == DType::BFloat16 ? Precision::Bf16 : Precision::Fp32;
    }

    void describeNode(const Node& node, Diagram::Box& box) const {
        constexpr size_t kMostLines = 6;
        box.title = node.op;
        box.stored = storedPrecision(node);
        for (size_t input = 0; input < node.inputs.size() && box.lines.size() < kMostLines; ++input)
            if (node.inputs[input].valid() && constant_[node.inputs[input]])
                box.lines.push_back(describeConstant(model_, node, input));
        for (const GraphId body : node.subgraphs())
            box.lines.push_back(
                formatted("▸ {}, {}", bodyName(model_, body), countText(std::ssize(model_[body].nodes), "node")));
    }

    void describeBlock(Diagram::Box& box) const {
        box.scope = foldedScopeOf(box.nodes.front());
        box.title = scopes_->titleOf(box.scope);
        std::map<std::string_view, int> counts;
        for (const NodeId id : box.nodes) counts[model_[id].op] += isConvOrMatMul(model_[id]) ? 1 << 20 : 1;
        const auto [op, weight] = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
        box.lines = {formatted("{}, {} {}", countText(std::ssize(box.nodes), "node"),
                               weight >= 1 << 20 ? weight >> 20 : weight, op)};
    }

    void addBlock(const std::vector<NodeId>& nodes) {
        Diagram::Box box{nodes, {}, model_[nodes.back()].output()};
        nodes.size() == 1 ? describeNode(model_[nodes.front()], box) : describeBlock(box);
        constexpr int kThisBox = INT32_MAX;
        std::set<int> sources;
        for (const NodeId id : nodes) {
            for (const TensorId read : readsOf(model_, id))
                if (!hidden_[read]) sources.insert(producerBox(read));
            for (const TensorId output : model_[id].outputs)
                if (output.valid()) producerBoxes_[output] = kThisBox;
        }
        sources.erase(kThisBox);
        const int index = static_cast<int>(diagram_.boxes.size());
        diagram_.boxes.push_back(std::move(box));
        for (const int source : sources) diagram_.edges.push_back({source, index});
        for (const NodeId id : nodes) {
            diagram_.boxOf[id] = index;
            for (const TensorId output : model_[id].outputs)
                if (output.valid()) producerBoxes_[output] = index;
        }
    }

    void addConversion(NodeId id) {
        const Node& node = model_[id];
        diagram_.boxOf[id] = producerBox(node.input(0));
        Diagram::Box& box = diagram_.boxes[diagram_.boxOf[id]];
        if (box.scope.valid() && unconverted_[node.input(0)] != box.tensor) return;
        const std::string mark = node.is("Cast") ? "Cast" : node.op.starts_with("Deq") ? "DQ" : "Q";
        if (formatted("·{}·", box.conversions).find(formatted("·{}·", mark)) == std::string::npos)
            box.conversions += (box.conversions.empty() ? "" : "·") + mark;
    }

    const Model& model_;
    const Scopes* scopes_;
    const DiagramOptions& options_;
    Diagram& diagram_;
    IdVector<TensorId, bool> constant_, hidden_;
    // For the output of a folded Q, DQ or Cast, the tensor before the conversions. Any other tensor maps to itself.
    IdVector<TensorId, TensorId> unconverted_;
    IdVector<TensorId, int> producerBoxes_;
};

}  // namespace

std::map<std::string, std::vector<TensorId>> bundlesOf(const Model& model, const std::vector<TensorId>& ports) {
    std::map<std::string, std::vector<TensorId>> bundles;
    for (const TensorId id : ports) {
        const std::string& name = model[id].name;
        const auto digit = std::ranges::find_if(name, isDigit);
        if (digit != name.end() && !model[id].weight) bundles[{name.begin(), digit}].push_back(id);
    }
    std::erase_if(bundles, [](const auto& bundle) { return bundle.second.size() < kFewestInBundle; });
    return bundles;
}

std::string describeConstant(const Model& model, const Node& node, size_t input) {
    constexpr int64_t kMostShown = 4;
    const Value& value = model[node.inputs[input]];
    const Weight* weight = value.weight.get();
    const std::string name = inputName(node, input);
    if (weight == nullptr || !weight->isLoaded() || !isNumeric(weight->type()) || weight->size() == 0 ||
        weight->size() > (isFloat(weight->type()) ? 1 : kMostShown))
        return formatted("{}  {}", name, value.type.shapeText());
    std::vector<std::string> numbers;
    for (const double number : weight->value().values<double>()) numbers.push_back(formatted("{:g}", number));
    return formatted("{} = {}", name, joinText(numbers));
}

DiagramOptions DiagramOptions::suiting(const Scopes& scopes, GraphId graph) {
    // A graph of more nodes than this opens with its modules folded into blocks.
    constexpr int64_t kLargeGraphNodes = 250;
    const int64_t size = scopes[Scopes::rootOf(graph)].size;
    DiagramOptions options{graph, size > kLargeGraphNodes && !scopes[Scopes::rootOf(graph)].children.empty()};
    for (const ScopeId id : scopes.all.ids())
        if (scopes[id].graph == graph && scopes.holdsMost(id) && !scopes[id].children.empty() && !scopes[id].repeats)
            options.unfolded.insert(id);
    return options;
}

Diagram::Diagram(const Model& model, const Scopes* scopes, const DiagramOptions& options) {
    DiagramBuilder(model, scopes, options, *this).build();
}

}  // namespace ql
