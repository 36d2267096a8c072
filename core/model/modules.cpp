#include "core/model/modules.h"

#include <ranges>
#include <unordered_map>

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

using Paths = IdVector<NodeId, std::string>;

std::string_view beforeLast(std::string_view path, char separator) {
    const size_t at = path.rfind(separator);
    return path.substr(0, at == std::string::npos ? 0 : at);
}

/// Returns the longest common prefix of two paths that consists of whole parts.
std::string_view commonPrefix(std::string_view a, std::string_view b) {
    const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
    const auto endsPart = [&](std::string_view path) { return same == path.size() || path[same] == '/'; };
    return endsPart(a) && endsPart(b) ? a.substr(0, same) : beforeLast(a.substr(0, same), '/');
}

std::string_view commonPrefix(const Paths& paths) {
    std::optional<std::string_view> shared;
    for (const std::string& path : paths)
        if (!path.empty()) shared = commonPrefix(shared.value_or(path), path);
    return shared.value_or("");
}

/// Converts a dotted path to slashes, keeping each index with its list: `model.layers.17.mlp` becomes
/// `model/layers.17/mlp`.
std::string slashedPath(std::string path) {
    for (size_t i = 0; i + 1 < path.size(); ++i)
        if (path[i] == '.' && (path[i + 1] < '0' || path[i + 1] > '9')) path[i] = '/';
    return path;
}

std::string moduleOfWeights(const Model& model, const IdVector<TensorId, bool>& constant, const Node& node) {
    for (TensorId input : node.inputs) {
        while (input.valid() && constant[input] && !model[input].weight && model[input].producer.valid())
            input = model[model[input].producer].input(0);  // look through a Transpose, a Cast or a DQ
        if (!input.valid() || !model[input].weight) continue;
        if (const std::string& name = model[input].name; name.ends_with(".weight") || name.ends_with(".bias"))
            return slashedPath(std::string(beforeLast(name, '.')));
    }
    return {};
}

/// Takes each node's module from the names of its weights. A path from the metadata is replaced only by a more specific
/// path inside it, because two modules may share a weight.
void addModulesOfWeights(const Model& model, Paths& paths) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    for (const NodeId id : model.nodes.ids()) {
        const std::string module = moduleOfWeights(model, constant, model[id]);
        if (module.empty() || commonPrefix(module, paths[id]) != paths[id]) continue;
        paths[id] = module;
        // An exporter that transposes a Linear's weight loses the weight's name but keeps the bias's name, so the
        // MatMul takes its module from the Add after it.
        for (const TensorId input : model[id].is("Add") ? model[id].inputs : std::vector<TensorId>())
            if (const NodeId producer = input.valid() ? model[input].producer : NodeId();
                producer.valid() && model[producer].is("MatMul") && paths[producer].empty())
                paths[producer] = module;
    }
}

/// For each unassigned node, returns the nearest few assigned nodes that it reaches through unassigned nodes alone.
/// Nodes are identified by their position in topological order. `neighbours` lists each node's producers if
/// `goesForward`, and its consumers otherwise.
std::vector<std::vector<int>> nearestAssigned(const std::vector<std::vector<int>>& neighbours,
                                              const std::vector<bool>& isUnassigned, bool goesForward) {
    constexpr size_t kMostKept = 6;
    const int count = static_cast<int>(neighbours.size());
    std::vector<std::vector<int>> nearest(count);
    for (int step = 0; step < count; ++step) {
        const int position = goesForward ? step : count - 1 - step;
        if (!isUnassigned[position]) continue;
        std::vector<int>& found = nearest[position];
        for (const int other : neighbours[position])
            isUnassigned[other] ? void(found.insert(found.end(), nearest[other].begin(), nearest[other].end()))
                                : found.push_back(other);
        std::ranges::sort(found, {}, [&](int other) { return std::abs(other - position); });
        found.erase(std::ranges::unique(found).begin(), found.end());
        found.resize(std::min(found.size(), kMostKept));
    }
    return nearest;
}

/// Puts each unassigned node into the innermost module that holds both an assigned node before it and one after it. A
/// node is unassigned if it has no module, or only the outermost module that all nodes share.
void assignRemainingNodes(const Model& model, Paths& paths) {
    const size_t outermost = commonPrefix(paths).size();
    const std::vector<NodeId> order = liveNodes(model);
    std::vector<bool> isUnassigned(order.size());
    for (size_t position = 0; position < order.size(); ++position)
        isUnassigned[position] = paths[order[position]].size() <= outermost;
    const auto unassigned = std::ranges::count(isUnassigned, true);
    if (unassigned == 0 || unassigned == std::ssize(order)) return;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    IdVector<NodeId, int> positions(model.nodes.size(), -1);
    std::vector<std::vector<int>> producers(order.size());
    std::vector<std::vector<int>> readers(order.size());
    for (int position = 0; const NodeId id : order) {
        for (const TensorId input : model[id].inputs) {
            const NodeId producer = input.valid() && !constant[input] ? model[input].producer : NodeId();
            if (!producer.valid() || positions[producer] < 0) continue;
            producers[position].push_back(positions[producer]);
            readers[positions[producer]].push_back(position);
        }
        positions[id] = position++;
    }
    const auto above = nearestAssigned(producers, isUnassigned, true);
    const auto below = nearestAssigned(readers, isUnassigned, false);
    for (size_t position = 0; position < order.size(); ++position)
        for (const int first : above[position])
            for (const int last : below[position])
                if (const std::string_view around = commonPrefix(paths[order[first]], paths[order[last]]);
                    around.size() > paths[order[position]].size())
                    paths[order[position]] = around;
}

}  // namespace

std::vector<std::string_view> partsOf(std::string_view path) {
    constexpr size_t kMaxDepth = 24;
    std::vector<std::string_view> parts;
    for (const auto part : std::views::split(path, '/'))
        if (!part.empty() && parts.size() < kMaxDepth) parts.emplace_back(part.begin(), part.end());
    return parts;
}

std::string scopeFromNamespace(std::string_view path) {
    constexpr std::string_view kPlaceholder = "_empty_nn_module_stack";  // for a node that the exporter added
    std::vector<std::string> modules;
    std::string outer;
    std::vector<std::string_view> parts = partsOf(path);
    if (!parts.empty()) parts.pop_back();  // the operator itself
    for (const std::string_view part : parts) {
        const std::string_view name = part.substr(0, part.find(": "));
        if (name.empty() || name.starts_with(kPlaceholder)) continue;
        modules.emplace_back(!outer.empty() && name.starts_with(outer) ? name.substr(outer.size()) : name);
        outer = formatted("{}.", name);
    }
    return joinText(modules, "/");
}

Paths modulePaths(const Model& model) {
    Paths paths;
    bool hasSlashes = false;
    for (const Node& node : model.nodes) {
        paths.add(node.scope.empty() ? std::string(beforeLast(node.name, '/')) : slashedPath(node.scope));
        hasSlashes = hasSlashes || (node.scope.empty() && !paths.back().empty());
    }
    if (!hasSlashes) addModulesOfWeights(model, paths);
    assignRemainingNodes(model, paths);
    return paths;
}

std::string dottedPath(std::string_view path) {
    std::string dotted;
    std::string_view outer;
    for (const std::string_view part : partsOf(path)) {
        const bool repeats = !outer.empty() && part.starts_with(outer) && part.substr(outer.size()).starts_with('.');
        if (!repeats && !dotted.empty()) dotted += '.';
        dotted += part.substr(repeats ? outer.size() : 0);
        outer = part;
    }
    return dotted;
}

Titles::Titles(const Model& model) : nodes(nodeLabels(model)), tensors(tensorLabels(model)) {
    const Paths paths = modulePaths(model);
    const size_t shared = commonPrefix(paths).size();
    // For each module: the number of its nodes, and the number of those that are a Conv or MatMul.
    std::unordered_map<std::string_view, std::pair<int, int>> counts;
    for (const NodeId id : model.nodes.ids()) {
        modules.add(dottedPath(std::string_view(paths[id]).substr(std::min(shared, paths[id].size()))));
        for (std::string_view path = paths[id]; !path.empty(); path = beforeLast(path, '/')) {
            ++counts[path].first;
            counts[path].second += isConvOrMatMul(model[id]) ? 1 : 0;
        }
    }
    for (const NodeId id : model.nodes.ids()) {
        if (modules[id].empty() || model[id].name.find('/') != std::string::npos) continue;
        const auto [all, convsOrMatMuls] = counts[paths[id]];
        nodes[id] = all == 1 || (convsOrMatMuls == 1 && isConvOrMatMul(model[id])) ? modules[id]
                                                                                   : modules[id] + "/" + nodes[id];
        for (const TensorId input : model[id].inputs)  // prefix a weight that has lost its original name
            if (isConvOrMatMul(model[id]) && model.weightOf(input) != nullptr &&
                tensors[input].find_first_of("./") == std::string::npos)
                tensors[input] = modules[id] + "/" + tensors[input];
        for (const TensorId output : model[id].outputs)
            if (output.valid() && model[output].name.find('/') == std::string::npos)
                tensors[output] = modules[id] + "/" + tensors[output];
    }
    for (const TensorId id : model.outputs()) tensors[id] = model[id].name;
}

}  // namespace ql
