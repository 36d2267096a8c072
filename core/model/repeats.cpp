#include "core/model/repeats.h"

#include <set>

#include "core/model/operators.h"

namespace ql {

Repeats::Repeats(const Model& model, const Scopes& scopes, const Titles& titles)
    : tableAndRow_(model.nodes.size(), {-1, -1}) {
    for (const ScopeId id : scopes.all.ids()) {
        bool isOutermost = scopes[id].repeats;
        for (ScopeId outer = scopes[id].parent; outer.valid() && isOutermost; outer = scopes[outer].parent)
            isOutermost = !scopes[outer].repeats;
        if (isOutermost) addTable(model, scopes, titles, id);
    }
}

void Repeats::addTable(const Model& model, const Scopes& scopes, const Titles& titles, ScopeId scope) {
    const std::vector<ScopeId>& blocks = scopes[scope].children;
    std::vector<Row> rows;
    std::map<std::tuple<std::string, std::string, int>, int> rowIndices;  // row index by module, operator, occurrence
    for (size_t column = 0; column < blocks.size(); ++column) {
        const std::string blockName = dottedPath(partsOf(scopes[blocks[column]].title).back());
        std::map<std::pair<std::string, std::string>, int> counts;
        for (const NodeId id : scopes.nodesIn(blocks[column])) {
            if (scopes.isAuxiliary[id]) continue;
            const std::string& path = titles.modules[id];
            const size_t at = (path + ".").find(blockName + ".");
            const std::string module =
                at == std::string::npos ? path : path.substr(std::min(at + blockName.size() + 1, path.size()));
            const int count = ++counts[{module, model[id].op}];
            const auto [entry, isNew] = rowIndices.try_emplace({module, model[id].op, count}, rows.size());
            if (isNew) {
                const bool isWeighted = isConvOrMatMul(model[id]) && model.weightOf(model[id].input(1)) != nullptr;
                rows.push_back({formatted("{}{}{}", module,
                                          module.empty() ? model[id].op
                                          : isWeighted   ? ""
                                                         : "/" + model[id].op,
                                          count > 1 ? formatted(" {}", count) : ""),
                                std::vector<NodeId>(blocks.size())});
            }
            rows[entry->second].nodes[column] = id;
            tableAndRow_[id] = {static_cast<int>(tables_.size()), entry->second};
        }
    }
    tables_.push_back({scope, std::move(rows)});
}

const Repeats::Row* Repeats::rowOf(NodeId id) const {
    const auto [table, row] = tableAndRow_[id];
    return table >= 0 ? &tables_[table].rows[row] : nullptr;
}

std::vector<NodeId> Repeats::inEveryBlock(const std::vector<NodeId>& nodes) const {
    std::set<const Row*> done{nullptr};
    const std::set given(nodes.begin(), nodes.end());
    std::vector<NodeId> all;
    for (const NodeId id : nodes)
        if (done.insert(rowOf(id)).second)
            std::ranges::copy_if(rowOf(id)->nodes, std::back_inserter(all),
                                 [&](NodeId other) { return other.valid() && !given.contains(other); });
    all.insert(all.end(), nodes.begin(), nodes.end());
    return all;
}

}  // namespace ql
