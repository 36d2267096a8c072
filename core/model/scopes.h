// The modules that a model's nodes came from, as a tree.
#pragma once

#include "core/model/model.h"

namespace ql {

using ScopeId = Id<struct ScopeTag>;

/// The tree of scopes that is built from modulePaths(). Each graph has a root scope. A scope that only wraps one other
/// scope is merged with it, and a scope of a single node is dissolved into its parent. Repeated blocks, and the nodes
/// that prepare masks and shapes, are grouped into scopes of their own.
struct Scopes {
    struct Scope {
        std::string title;  // the path relative to the parent; empty for a root
        ScopeId parent;
        GraphId graph;
        std::vector<ScopeId> children;
        std::vector<NodeId> nodes;  // the nodes directly in this scope, except those that compute constants
        int64_t size = 0;           // the number of nodes, including those of all descendants
        bool isModule = true;       // false for a mere grouping, which is left out of its children's paths
        bool repeats = false;       // whether the children are three or more blocks with the same layers
    };

    explicit Scopes(const Model& model);

    const Scope& operator[](ScopeId id) const { return all[id]; }
    static ScopeId rootOf(GraphId graph) { return {graph.index}; }
    /// Returns the nodes of the scope and of all its descendants, in the file's order.
    std::vector<NodeId> nodesIn(ScopeId scope) const;
    std::string pathOf(ScopeId scope) const;
    /// Returns the scope's title. A repeating scope's title ends with the number of blocks, such as `×30`.
    std::string titleOf(ScopeId scope) const;
    /// Whether the scope holds more than half of its graph's nodes.
    bool holdsMost(ScopeId scope) const { return 2 * all[scope].size > all[rootOf(all[scope].graph)].size; }

    IdVector<ScopeId, Scope> all;        // the roots come first, in the order of the graphs
    IdVector<NodeId, ScopeId> of;        // each node's innermost scope; invalid for a node that computes a constant
    IdVector<NodeId, bool> isAuxiliary;  // see auxiliaryNodes()
};

}  // namespace ql
