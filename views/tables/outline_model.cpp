#include "views/tables/outline_model.h"

#include <bit>

#include "core/model/labels.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

void OutlineModel::build() {
    const Scopes& scopes = open_->scopes;
    const Model& model = *open_->model;
    items_.assign(1, {.scope = Scopes::rootOf(kMainGraph)});
    items_.reserve(scopes.all.size() + model.nodes.size());
    nodeItems_.assign(model.nodes.size(), -1);
    IdVector<ScopeId, int> scopeItems(scopes.all.size(), -1);
    scopeItems[Scopes::rootOf(kMainGraph)] = 0;
    const auto add = [&](int parent, NodeId node, ScopeId scope) {
        const int index = static_cast<int>(items_.size());
        items_.push_back({node, scope, parent, static_cast<int>(items_[parent].children.size())});
        items_[parent].children.push_back(index);
        return index;
    };
    // A scope stands where its first node does. An owner comes before the nodes inside it.
    std::vector<ScopeId> missing;
    for (const NodeId id : model.nodes.ids()) {
        if (!scopes.of[id].valid() || scopeItems[Scopes::rootOf(model[id].graph)] < 0) continue;
        for (ScopeId scope = scopes.of[id]; scopeItems[scope] < 0; scope = scopes[scope].parent)
            missing.push_back(scope);
        for (; !missing.empty(); missing.pop_back())
            scopeItems[missing.back()] = add(scopeItems[scopes[missing.back()].parent], {}, missing.back());
        nodeItems_[id] = add(scopeItems[scopes.of[id]], id, {});
        for (const GraphId body : model[id].subgraphs())
            scopeItems[Scopes::rootOf(body)] = add(nodeItems_[id], {}, Scopes::rootOf(body));
    }
}

void OutlineModel::show(const Snapshot& snapshot) {
    if (snapshot.open != open_) {
        beginResetModel();
        open_ = snapshot.open;
        build();
        endResetModel();
    }
    for (Item& item : items_) {
        const bool computes = item.node.valid() && snapshot.decisionOf(item.node).computes;
        item.precisions = computes ? 1U << static_cast<unsigned>(snapshot.decisionOf(item.node).precision) : 0;
    }
    for (size_t i = items_.size(); i-- > 1;) items_[items_[i].parent].precisions |= items_[i].precisions;
}

std::vector<NodeId> OutlineModel::nodesAt(const QModelIndex& index) const {
    const Item& item = items_[index.internalId()];
    std::vector<NodeId> nodes = item.node.valid() ? std::vector{item.node} : open_->scopes.nodesIn(item.scope);
    std::ranges::reverse(nodes);
    return nodes;
}

QModelIndex OutlineModel::indexOf(const std::vector<NodeId>& nodes) const {
    if (nodes.empty() || nodeItems_[nodes.back()] < 0) return {};
    int found = nodeItems_[nodes.back()];
    for (int at = items_[found].parent; at > 0 && nodes.size() > 1; at = items_[at].parent)
        if (items_[at].scope.valid() && open_->scopes[items_[at].scope].size == std::ssize(nodes)) found = at;
    return createIndex(items_[found].row, 0, found);
}

QModelIndex OutlineModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? createIndex(row, column, items_[parent.internalId()].children[row])
                                         : QModelIndex();
}

QModelIndex OutlineModel::parent(const QModelIndex& index) const {
    const int parent = items_[index.internalId()].parent;
    return parent > 0 ? createIndex(items_[parent].row, 0, parent) : QModelIndex();
}

int OutlineModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(items_[parent.internalId()].children.size());
}

QString OutlineModel::titleOf(const Item& item) const {
    if (item.scope.valid()) {
        const Scopes::Scope& scope = open_->scopes[item.scope];
        return scope.parent.valid() ? qt(open_->scopes.titleOf(item.scope)) : qt(bodyName(*open_->model, scope.graph));
    }
    // What its scope has not said yet.
    if (const std::string leaf = open_->leafOf(item.node); !leaf.empty()) return qt(leaf);
    const QString label = qt(open_->labels[item.node]);
    const QString path = qt(open_->scopes.pathOf(open_->scopes.of[item.node])) + "/";
    const qsizetype at = label.indexOf(path);
    const QString rest = at < 0 || (path.size() == 1 && at > 0) ? label : label.mid(at + path.size());
    return rest.size() > 40 ? rest.section('/', -2) : rest;
}

QVariant OutlineModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const Item& item = items_[index.internalId()];
    const auto precision = static_cast<Precision>(std::countr_zero(item.precisions));
    if (role == Qt::DisplayRole && index.column() == 0) return titleOf(item).replace('\n', ' ');
    if (role == Qt::DisplayRole)
        return item.precisions == 0 ? "" : std::has_single_bit(item.precisions) ? badgeText(precision) : "mixed";
    if (role == Qt::ForegroundRole && index.column() == 1 && std::has_single_bit(item.precisions))
        return precisionColour(precision);
    if (role != Qt::ToolTipRole) return {};
    return plainTooltip(qt(item.node.valid() ? formatted("{}\n{}", open_->titles.nodes[item.node],
                                                         (*open_->model)[item.node].qualifiedOp())
                                             : formatted("{}\n{}", open_->scopes.pathOf(item.scope),
                                                         countText(open_->scopes[item.scope].size, "node")))
                            .trimmed());
}

}  // namespace ql
