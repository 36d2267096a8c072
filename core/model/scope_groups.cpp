#include "core/model/scope_groups.h"

#include <ranges>

#include "core/model/operator_traits.h"
#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

bool isLayer(const Node& node, const IdVector<TensorId, bool>& constant) {
    const auto has = [&](std::string_view part) { return node.op.find(part) != std::string::npos; };
    return isConvOrMatMul(node) || has("Conv") || has("MatMul") || hasTrait(node, OpTrait::Recurrent) ||
           !node.subgraphs().empty() || (has("Gather") && node.input(0).valid() && constant[node.input(0)]);
}

/// Moves some of the parent's nodes and child scopes into a new child scope, and returns that scope.
ScopeId gather(Scopes& scopes, ScopeId parent, const std::string& title, const std::vector<ScopeId>& children,
               const std::vector<NodeId>& nodes) {
    const ScopeId added =
        scopes.all.add({title, parent, scopes[parent].graph, children, nodes, std::ssize(nodes), false});
    for (const NodeId id : nodes) scopes.of[id] = added;
    for (const ScopeId child : children) {
        scopes.all[child].parent = added;
        scopes.all[added].size += scopes[child].size;
    }
    std::erase_if(scopes.all[parent].nodes, [&](NodeId id) { return scopes.of[id] != parent; });
    std::erase_if(scopes.all[parent].children, [&](ScopeId id) { return scopes[id].parent != parent; });
    scopes.all[parent].children.push_back(added);
    return added;
}

class RepeatFinder {
public:
    RepeatFinder(const Model& model, Scopes& scopes)
        : model_(model), scopes_(scopes), order_(liveNodes(model)), positions_(model.nodes.size(), -1) {
        for (int position = 0; const NodeId id : order_) positions_[id] = position++;
    }

    void searchIn(ScopeId parent) {
        constexpr size_t kFewest = 3;
        std::map<std::string, std::vector<ScopeId>> byStem;
        for (const ScopeId child : scopes_[parent].children) {
            std::string stem = scopes_[child].title;
            if (std::erase_if(stem, isDigit) > 0) byStem[stem].push_back(child);
        }
        for (const auto& [stem, blocks] : byStem) {
            if (blocks.size() < kFewest) continue;
            std::vector<std::string> layers(blocks.size());
            std::ranges::transform(blocks, layers.begin(), [&](ScopeId block) { return layerSignature(block); });
            for (size_t first = 0, end = 0; first < blocks.size(); first = end) {
                while (end < blocks.size() && layers[end] == layers[first]) ++end;
                const auto run = std::span(blocks).subspan(first, end - first);
                if (run.size() >= kFewest && !layers[first].empty()) add(parent, {run.begin(), run.end()});
            }
        }
    }

private:
    /// Returns the operators and weight shapes of the block's Conv and MatMul nodes, as text that blocks are compared
    /// by.
    std::string layerSignature(ScopeId block) const {
        std::string layers;
        for (const NodeId id : scopes_.nodesIn(block)) {
            if (!isConvOrMatMul(model_[id]) || scopes_.isAuxiliary[id]) continue;
            const Weight* weight = model_.weightOf(model_[id].input(1));
            layers += formatted("{}{}", model_[id].op, weight != nullptr ? weight->shape() : Shape());
        }
        return layers;
    }

    /// Returns the nodes outside the blocks that lie on a path from one node of the blocks to another.
    std::vector<NodeId> nodesBetween(const std::vector<ScopeId>& blocks) const {
        constexpr int kInside = 1;
        constexpr int kAfter = 2;
        constexpr int kBefore = 4;
        std::vector<int> inside;
        for (const ScopeId block : blocks)
            for (const NodeId id : scopes_.nodesIn(block))
                if (positions_[id] >= 0) inside.push_back(positions_[id]);
        if (inside.empty()) return {};
        const auto [first, last] = std::ranges::minmax(inside);
        std::vector<int> marks(last - first + 1);
        for (const int position : inside) marks[position - first] = kInside | kAfter | kBefore;
        std::vector<std::pair<int, int>> edges;  // in the topological order of their consumers
        for (int position = first; position <= last; ++position)
            for (const TensorId read : readsOf(model_, order_[position]))
                if (const NodeId producer = model_[read].producer; producer.valid() && positions_[producer] >= first)
                    edges.emplace_back(positions_[producer] - first, position - first);
        std::erase_if(edges, [](const auto& edge) { return edge.first >= edge.second; });
        for (const auto& [from, to] : edges) marks[to] |= marks[from] & kAfter;
        for (const auto& [from, to] : std::views::reverse(edges)) marks[from] |= marks[to] & kBefore;
        std::vector<NodeId> between;
        for (int position = first; position <= last; ++position)
            if (marks[position - first] == (kAfter | kBefore)) between.push_back(order_[position]);
        return between;
    }

    void add(ScopeId parent, const std::vector<ScopeId>& blocks) {
        const std::vector<NodeId> between = nodesBetween(blocks);
        if (std::ranges::any_of(between, [&](NodeId id) { return scopes_.of[id] != parent; })) return;
        const Scopes::Scope& outer = scopes_[parent];
        const bool isWhole =
            outer.parent.valid() && blocks.size() == outer.children.size() && between.size() == outer.nodes.size();
        // The blocks layers.0 to layers.29 get the title layers.0–29.
        const std::string& start = scopes_[blocks.front()].title;
        const std::string& end = scopes_[blocks.back()].title;
        auto rest = std::ranges::mismatch(start, end).in2;
        while (rest != end.begin() && isDigit(rest[-1])) --rest;
        const std::string title = start + "–" + std::string(rest, end.end());
        const ScopeId around = isWhole ? parent : gather(scopes_, parent, title, blocks, between);
        scopes_.all[around].repeats = true;
    }

    const Model& model_;
    Scopes& scopes_;
    std::vector<NodeId> order_;
    IdVector<NodeId, int> positions_;
};

}  // namespace

IdVector<NodeId, bool> auxiliaryNodes(const Model& model) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    const IdVector<TensorId, bool> isShape = shapeTensors(model);
    const std::vector<NodeId> nodes = liveNodes(model);
    const auto computesData = [&](NodeId id) { return !model[id].output().valid() || !isShape[model[id].output()]; };
    const auto producerOf = [&](TensorId id) { return id.valid() ? model[id].producer : NodeId(); };
    IdVector<NodeId, bool> followsLayer(model.nodes.size());
    IdVector<NodeId, bool> leadsToFirstLayer(model.nodes.size());
    for (const NodeId id : nodes) {
        const bool readsLayer = std::ranges::any_of(model[id].inputs, [&](TensorId input) {
            return producerOf(input).valid() && followsLayer[producerOf(input)];
        });
        followsLayer[id] = computesData(id) && (readsLayer || isLayer(model[id], constant));
        leadsToFirstLayer[id] = followsLayer[id] && !readsLayer;
    }
    IdVector<NodeId, bool> isAuxiliary(model.nodes.size());
    if (std::ranges::count(followsLayer, true) == 0) return isAuxiliary;
    for (const NodeId id : std::views::reverse(nodes)) {
        isAuxiliary[id] = !followsLayer[id] && !leadsToFirstLayer[id];
        for (const TensorId input : model[id].inputs)
            if (leadsToFirstLayer[id] && producerOf(input).valid() && computesData(producerOf(input)))
                leadsToFirstLayer[producerOf(input)] = true;
    }
    return isAuxiliary;
}

void gatherRepeats(const Model& model, Scopes& scopes) {
    RepeatFinder finder(model, scopes);
    for (const ScopeId id : scopes.all.ids()) finder.searchIn(id);
}

void gatherAuxiliaries(Scopes& scopes) {
    constexpr size_t kFewest = 6;
    for (const ScopeId id : scopes.all.ids()) {
        if (!scopes.holdsMost(id) || scopes[id].children.empty() || scopes[id].repeats) continue;
        std::vector<NodeId> nodes = scopes[id].nodes;
        std::erase_if(nodes, [&](NodeId node) { return !scopes.isAuxiliary[node]; });
        if (nodes.size() >= kFewest) gather(scopes, id, "masks and shapes", {}, nodes);
    }
}

}  // namespace ql
