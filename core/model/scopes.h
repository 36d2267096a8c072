// The modules that a model's nodes came from, as a tree.
#pragma once

#include "core/model/model.h"

namespace ql {

using ScopeId = Id<struct ScopeTag>;

/// From the exporter's metadata, or else from the slashes in node names. Each graph has a root. A scope that only wraps
/// one other merges with it, and one of a single node dissolves.
struct Scopes {
    struct Scope {
        std::string title;  // its path from its parent; empty for a root
        ScopeId parent;
        GraphId graph;
        std::vector<ScopeId> children;
        std::vector<NodeId> nodes;  // those directly in it, but for constants
        int64_t size = 0;           // with its children's
    };

    explicit Scopes(const Model& model);

    const Scope& operator[](ScopeId id) const { return all[id]; }
    static ScopeId rootOf(GraphId graph) { return {graph.index}; }
    /// Its own nodes and its descendants', in the file's order.
    std::vector<NodeId> nodesIn(ScopeId scope) const;
    std::string pathOf(ScopeId scope) const;

    IdVector<ScopeId, Scope> all;  // parents first
    IdVector<NodeId, ScopeId> of;  // invalid for a constant
};

/// PyTorch's `namespace`, such as `: Net/block: Block/block.conv: Conv2d/conv2d: aten.conv2d`, as `block/conv`.
std::string scopeFromNamespace(std::string_view path);

}  // namespace ql
