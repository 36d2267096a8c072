// The modules that a model's nodes came from, as a tree.
#pragma once

#include "core/model/model.h"

namespace ql {

using ScopeId = Id<struct ScopeTag>;

/// From modulePaths(). Each graph has a root. A scope that only wraps one other merges with it, and one of a single
/// node dissolves. Blocks that repeat, and the nodes that prepare masks and shapes, are gathered into scopes of their
/// own.
struct Scopes {
    struct Scope {
        std::string title;  // its path from its parent; empty for a root
        ScopeId parent;
        GraphId graph;
        std::vector<ScopeId> children;
        std::vector<NodeId> nodes;  // those directly in it, but for constants
        int64_t size = 0;           // with its children's
        bool isModule = true;       // else it only gathers, and is no part of its children's paths
        bool repeats = false;       // its children are three or more blocks with the same layers
    };

    explicit Scopes(const Model& model);

    const Scope& operator[](ScopeId id) const { return all[id]; }
    static ScopeId rootOf(GraphId graph) { return {graph.index}; }
    /// Its own nodes and its descendants', in the file's order.
    std::vector<NodeId> nodesIn(ScopeId scope) const;
    std::string pathOf(ScopeId scope) const;
    /// With `×30` after it if it repeats.
    std::string titleOf(ScopeId scope) const;
    /// Whether it has more than half of its graph's nodes.
    bool holdsMost(ScopeId scope) const { return 2 * all[scope].size > all[rootOf(all[scope].graph)].size; }

    IdVector<ScopeId, Scope> all;        // the roots first
    IdVector<NodeId, ScopeId> of;        // invalid for a constant
    IdVector<NodeId, bool> isAuxiliary;  // see auxiliaryNodes()
};

}  // namespace ql
