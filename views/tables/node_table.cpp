#include "views/tables/node_table.h"

#include "views/tables/node_search.h"

namespace ql {

void NodeTable::setNodes(std::shared_ptr<const OpenModel> open, std::vector<NodeId> nodes) {
    if (open != open_ || nodes != nodes_) {
        open_ = std::move(open);
        nodes_ = std::move(nodes);
        items_.assign(open_->model->nodes.size(), -1);
        for (int item = 0; const NodeId id : nodes_) items_[id] = item++;
    }
    rows().setCount(static_cast<int>(nodes_.size()));
}

void NodeTable::select(const Selection& selection) {
    std::vector<int> items;
    for (const NodeId id : selection.nodes)
        if (items_.has(id) && items_[id] >= 0) items.push_back(items_[id]);
    markItems(items);
}

void NodeTable::choose(const std::vector<int>& items) {
    std::vector<NodeId> nodes(items.size());
    std::ranges::transform(items, nodes.begin(), [&](int item) { return nodes_[item]; });
    emit selected(Selection::of(std::move(nodes), *open_));
}

void NodeTable::filterBy(const NodeSearch* search) {
    setHint("No node matches.");
    connect(search, &QLineEdit::textChanged, this, [this, search] {
        rows().setFilter([this, search](int item) { return search->matches(*open_, nodes_[item]); });
    });
    connect(search, &QLineEdit::returnPressed, this, [this] {
        if (rows().items().empty()) return;  // an empty selection would mean the whole model
        choose({rows().items().rbegin(), rows().items().rend()});
        setFocus();
    });
}

}  // namespace ql
