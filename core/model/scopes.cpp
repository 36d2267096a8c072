#include "core/model/scopes.h"

#include <ranges>

#include "core/model/modules.h"
#include "core/model/scope_groups.h"
#include "core/model/topology.h"

namespace ql {
namespace {

/// A node in the tree of all module path prefixes, before any scope is merged or dissolved.
struct Prefix {
    std::string_view title;
    int parent = -1;
    int64_t size = 0;
    std::map<std::string_view, int> children;
    ScopeId scope;
};

}  // namespace

Scopes::Scopes(const Model& model) : of(model.nodes.size()), isAuxiliary(auxiliaryNodes(model)) {
    const IdVector<NodeId, std::string> paths = modulePaths(model);
    const IdVector<TensorId, bool> constant = constantTensors(model);
    std::vector<Prefix> prefixes(model.graphs.size());
    IdVector<NodeId, int> innermost(model.nodes.size(), -1);
    for (const NodeId id : model.nodes.ids()) {
        if (model[id].output().valid() && constant[model[id].output()]) continue;
        int at = model[id].graph.index;
        ++prefixes[at].size;
        for (const std::string_view part : partsOf(paths[id])) {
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
            if (all[outer].parent.valid()) all[outer].title += formatted("/{}", prefix.title);
        } else if (prefix.size > 1) {
            prefix.scope = all.add({std::string(prefix.title), outer, all[outer].graph, {}, {}, prefix.size});
            all[outer].children.push_back(prefix.scope);
        }
    }
    for (const NodeId id : model.nodes.ids())
        if (innermost[id] >= 0) all[of[id] = prefixes[innermost[id]].scope].nodes.push_back(id);
    gatherRepeats(model, *this);
    gatherAuxiliaries(*this);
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
        if (all[scope].isModule || path.empty())
            path = formatted("{}{}{}", all[scope].title, path.empty() ? "" : "/", path);
    return path;
}

std::string Scopes::titleOf(ScopeId scope) const {
    return all[scope].repeats ? formatted("{} ×{}", all[scope].title, all[scope].children.size()) : all[scope].title;
}

}  // namespace ql
