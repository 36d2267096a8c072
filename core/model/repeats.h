// Which nodes of repeated blocks stand for each other.
#pragma once

#include "core/model/modules.h"
#include "core/model/scopes.h"

namespace ql {

class Repeats {
public:
    /// The same node of every block.
    struct Row {
        std::string title;          // its module within the block, and unless it is that module's layer, its operator
        std::vector<NodeId> nodes;  // invalid for a block that lacks it
    };
    struct Table {
        ScopeId scope;  // whose children are the columns
        std::vector<Row> rows;
    };

    Repeats(const Model& model, const Scopes& scopes, const Titles& titles);

    /// Of the outermost scopes that repeat. Auxiliary nodes have no row, since blocks share them.
    const std::vector<Table>& tables() const { return tables_; }
    /// Null for a node that is in no table.
    const Row* rowOf(NodeId id) const;
    /// The nodes, after their counterparts in the other blocks.
    std::vector<NodeId> inEveryBlock(const std::vector<NodeId>& nodes) const;

private:
    void addTable(const Model& model, const Scopes& scopes, const Titles& titles, ScopeId scope);

    std::vector<Table> tables_;
    IdVector<NodeId, std::pair<int, int>> places_;  // the table and the row
};

}  // namespace ql
