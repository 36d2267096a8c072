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

/// The whole parts that both start with.
std::string_view sharedStart(std::string_view a, std::string_view b) {
    const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
    const auto endsPart = [&](std::string_view path) { return same == path.size() || path[same] == '/'; };
    return endsPart(a) && endsPart(b) ? a.substr(0, same) : beforeLast(a.substr(0, same), '/');
}

std::string_view sharedStart(const Paths& paths) {
    std::optional<std::string_view> shared;
    for (const std::string& path : paths)
        if (!path.empty()) shared = sharedStart(shared.value_or(path), path);
    return shared.value_or("");
}

/// An index stays with its list: `model.layers.17.mlp` is `model/layers.17/mlp`.
std::string slashedPath(std::string path) {
    for (size_t i = 0; i + 1 < path.size(); ++i)
        if (path[i] == '.' && (path[i + 1] < '0' || path[i + 1] > '9')) path[i] = '/';
    return path;
}

std::string moduleOfWeights(const Model& model, const IdVector<TensorId, bool>& constant, const Node& node) {
    for (TensorId input : node.inputs) {
        while (input.valid() && constant[input] && !model[input].weight && model[input].producer.valid())
            input = model[model[input].producer].input(0);  // through a Transpose, a Cast or a DQ
        if (!input.valid() || !model[input].weight) continue;
        if (const std::string& name = model[input].name; name.ends_with(".weight") || name.ends_with(".bias"))
            return slashedPath(std::string(beforeLast(name, '.')));
    }
    return {};
}

/// Only where that says more than the metadata does, since two modules may share a weight.
void addModulesOfWeights(const Model& model, Paths& paths) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    for (const NodeId id : model.nodes.ids()) {
        const std::string module = moduleOfWeights(model, constant, model[id]);
        if (module.empty() || sharedStart(module, paths[id]) != paths[id]) continue;
        paths[id] = module;
        // An exporter that transposes a Linear's weight loses its name, but keeps its bias's.
        for (const TensorId input : model[id].is("Add") ? model[id].inputs : std::vector<TensorId>())
            if (const NodeId maker = input.valid() ? model[input].producer : NodeId();
                maker.valid() && model[maker].is("MatMul") && paths[maker].empty())
                paths[maker] = module;
    }
}

/// For each loose node, the places in `order` of the nearest few others that lead to it. `before` has the places of
/// each node's neighbours on that side.
std::vector<std::vector<int>> nearestPlaced(const std::vector<std::vector<int>>& before,
                                            const std::vector<bool>& isLoose, bool goesForward) {
    constexpr size_t kMostKept = 6;
    const int count = static_cast<int>(before.size());
    std::vector<std::vector<int>> nearest(count);
    for (int step = 0; step < count; ++step) {
        const int place = goesForward ? step : count - 1 - step;
        if (!isLoose[place]) continue;
        std::vector<int>& found = nearest[place];
        for (const int other : before[place])
            isLoose[other] ? void(found.insert(found.end(), nearest[other].begin(), nearest[other].end()))
                           : found.push_back(other);
        std::ranges::sort(found, {}, [&](int other) { return std::abs(other - place); });
        found.erase(std::ranges::unique(found).begin(), found.end());
        found.resize(std::min(found.size(), kMostKept));
    }
    return nearest;
}

/// A loose node has no module, or only the one that holds all.
void placeLooseNodes(const Model& model, Paths& paths) {
    const size_t outermost = sharedStart(paths).size();
    const std::vector<NodeId> order = liveNodes(model);
    std::vector<bool> isLoose(order.size());
    for (size_t place = 0; place < order.size(); ++place) isLoose[place] = paths[order[place]].size() <= outermost;
    const auto loose = std::ranges::count(isLoose, true);
    if (loose == 0 || loose == std::ssize(order)) return;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    IdVector<NodeId, int> places(model.nodes.size(), -1);
    std::vector<std::vector<int>> makers(order.size());
    std::vector<std::vector<int>> readers(order.size());
    for (int place = 0; const NodeId id : order) {
        for (const TensorId input : model[id].inputs) {
            const NodeId maker = input.valid() && !constant[input] ? model[input].producer : NodeId();
            if (!maker.valid() || places[maker] < 0) continue;
            makers[place].push_back(places[maker]);
            readers[places[maker]].push_back(place);
        }
        places[id] = place++;
    }
    const auto above = nearestPlaced(makers, isLoose, true);
    const auto below = nearestPlaced(readers, isLoose, false);
    for (size_t place = 0; place < order.size(); ++place)
        for (const int first : above[place])
            for (const int last : below[place])
                if (const std::string_view around = sharedStart(paths[order[first]], paths[order[last]]);
                    around.size() > paths[order[place]].size())
                    paths[order[place]] = around;
}

}  // namespace

std::vector<std::string_view> partsOf(std::string_view path) {
    constexpr size_t kDeepest = 24;
    std::vector<std::string_view> parts;
    for (const auto part : std::views::split(path, '/'))
        if (!part.empty() && parts.size() < kDeepest) parts.emplace_back(part.begin(), part.end());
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
    placeLooseNodes(model, paths);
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
    const size_t shared = sharedStart(paths).size();
    std::unordered_map<std::string_view, std::pair<int, int>> counts;  // of each module's nodes, and of its products
    for (const NodeId id : model.nodes.ids()) {
        modules.add(dottedPath(std::string_view(paths[id]).substr(std::min(shared, paths[id].size()))));
        for (std::string_view path = paths[id]; !path.empty(); path = beforeLast(path, '/')) {
            ++counts[path].first;
            counts[path].second += isConvOrMatMul(model[id]) ? 1 : 0;
        }
    }
    for (const NodeId id : model.nodes.ids()) {
        if (modules[id].empty() || model[id].name.find('/') != std::string::npos) continue;
        const auto [all, products] = counts[paths[id]];
        nodes[id] =
            all == 1 || (products == 1 && isConvOrMatMul(model[id])) ? modules[id] : modules[id] + "/" + nodes[id];
        for (const TensorId input : model[id].inputs)  // a weight that has lost its name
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
