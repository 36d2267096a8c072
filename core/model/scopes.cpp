#include "core/model/scopes.h"

#include <ranges>

#include "core/model/topology.h"

namespace ql {
namespace {

constexpr size_t kDeepest = 24;

std::vector<std::string_view> partsOf(std::string_view path) {
    std::vector<std::string_view> parts;
    for (const auto part : std::views::split(path, '/'))
        if (!part.empty() && parts.size() < kDeepest) parts.emplace_back(part.begin(), part.end());
    return parts;
}

std::string_view pathOfNode(const Node& node) {
    const size_t slash = node.name.rfind('/');
    return !node.scope.empty() ? node.scope
                               : std::string_view(node.name).substr(0, slash == std::string::npos ? 0 : slash);
}

/// Every prefix of every path, before any is merged or dissolved.
struct Prefix {
    std::string_view title;
    int parent = -1;
    int64_t size = 0;
    std::map<std::string_view, int> children;
    ScopeId scope;
};

}  // namespace

std::string scopeFromNamespace(std::string_view path) {
    std::vector<std::string> modules;
    std::string outer;
    std::vector<std::string_view> parts = partsOf(path);
    if (!parts.empty()) parts.pop_back();  // the operator itself
    for (const std::string_view part : parts) {
        const std::string_view name = part.substr(0, part.find(": "));
        if (name.empty()) continue;
        modules.emplace_back(!outer.empty() && name.starts_with(outer) ? name.substr(outer.size()) : name);
        outer = text(name, ".");
    }
    return joinText(modules, "/");
}

Scopes::Scopes(const Model& model) : of(model.nodes.size()) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    std::vector<Prefix> prefixes(model.graphs.size());
    IdVector<NodeId, int> innermost(model.nodes.size(), -1);
    for (const NodeId id : model.nodes.ids()) {
        if (model[id].output().valid() && constant[model[id].output()]) continue;
        int at = model[id].graph.index;
        ++prefixes[at].size;
        for (const std::string_view part : partsOf(pathOfNode(model[id]))) {
            const int next = prefixes[at].children.try_emplace(part, prefixes.size()).first->second;
            if (next == std::ssize(prefixes)) prefixes.push_back({part, at});
            ++prefixes[at = next].size;
        }
        innermost[id] = at;
    }
    for (const GraphId graph : model.graphs.ids())
        prefixes[graph.index].scope = all.add({.graph = graph, .size = prefixes[graph.index].size});
    for (Prefix& prefix : prefixes | std::views::drop(model.graphs.size())) {
        const ScopeId outer = prefix.scope = prefixes[prefix.parent].scope;
        if (prefix.size == all[outer].size) {
            if (all[outer].parent.valid()) all[outer].title += text("/", prefix.title);
        } else if (prefix.size > 1) {
            prefix.scope = all.add({std::string(prefix.title), outer, all[outer].graph, {}, {}, prefix.size});
            all[outer].children.push_back(prefix.scope);
        }
    }
    for (const NodeId id : model.nodes.ids())
        if (innermost[id] >= 0) all[of[id] = prefixes[innermost[id]].scope].nodes.push_back(id);
}

std::vector<NodeId> Scopes::nodesIn(ScopeId scope) const {
    std::vector<NodeId> nodes;
    for (std::vector<ScopeId> pending{scope}; !pending.empty();) {
        const Scope& next = all[pending.back()];
        pending.pop_back();
        pending.insert(pending.end(), next.children.begin(), next.children.end());
        nodes.insert(nodes.end(), next.nodes.begin(), next.nodes.end());
    }
    std::ranges::sort(nodes);
    return nodes;
}

std::string Scopes::pathOf(ScopeId scope) const {
    std::string path;
    for (; all[scope].parent.valid(); scope = all[scope].parent)
        path = text(all[scope].title, path.empty() ? "" : "/", path);
    return path;
}

}  // namespace ql
