// Matches up the corresponding nodes of repeated blocks, such as the layers of a transformer.
#pragma once

#include "core/model/modules.h"
#include "core/model/scopes.h"

namespace ql {

class Repeats {
public:
    /// The corresponding node in every block.
    struct Row {
        /// The node's module within the block. The operator follows, unless the node is that module's weighted layer.
        std::string title;
        std::vector<NodeId> nodes;  // one for each block; invalid for a block that lacks the node
    };
    struct Table {
        ScopeId scope;  // the scope whose children are the blocks, one for each column
        std::vector<Row> rows;
    };

    Repeats(const Model& model, const Scopes& scopes, const Titles& titles);

    /// Returns a table for each outermost repeating scope. Auxiliary nodes (see auxiliaryNodes()) have no row, because
    /// the blocks share them.
    const std::vector<Table>& tables() const { return tables_; }
    /// Returns the row that holds the node, or null if the node is in no table.
    const Row* rowOf(NodeId id) const;
    /// Returns the counterparts of `nodes` in the other blocks, followed by `nodes` themselves.
    std::vector<NodeId> inEveryBlock(const std::vector<NodeId>& nodes) const;

private:
    void addTable(const Model& model, const Scopes& scopes, const Titles& titles, ScopeId scope);

    std::vector<Table> tables_;
    IdVector<NodeId, std::pair<int, int>> tableAndRow_;  // each node's table and row, or -1 for both
};

}  // namespace ql
