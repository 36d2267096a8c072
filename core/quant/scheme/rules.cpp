#include "core/quant/scheme/rules.h"

#include <unordered_map>

#include "core/model/labels.h"
#include "core/quant/scheme/choose.h"
#include "core/support/names.h"

namespace ql {
namespace {

bool matches(const Rule& rule, const Node& node, const std::string& label) {
    switch (rule.by) {
        case Rule::By::Name:
            return globMatches(rule.pattern, label) || (!node.name.empty() && globMatches(rule.pattern, node.name));
        case Rule::By::Operator:
            return globMatches(rule.pattern, node.op) || globMatches(rule.pattern, node.qualifiedOp());
        case Rule::By::Scope:
            return node.name.starts_with(rule.pattern.ends_with('/') ? rule.pattern : rule.pattern + "/");
        default: return rule.pattern == label;
    }
}

}  // namespace

IdVector<NodeId, int> applyRules(const Model& source, const Recipe& recipe, std::vector<Rule>& unmatched) {
    IdVector<NodeId, int> chosen(source.nodes.size(), -1);
    if (recipe.rules.empty()) return chosen;
    const auto labels = nodeLabels(source);
    std::unordered_map<std::string_view, NodeId> byLabel;
    for (const NodeId id : source.nodes.ids()) byLabel[labels[id]] = id;
    for (int index = 0; const Rule& rule : recipe.rules) {
        bool any = false;
        const auto test = [&](NodeId id) {
            if (!matches(rule, source[id], labels[id])) return;
            chosen[id] = index;
            any = true;
        };
        if (rule.by != Rule::By::Node) {
            for (const NodeId id : source.nodes.ids()) test(id);
        } else if (const auto found = byLabel.find(rule.pattern); found != byLabel.end()) {
            test(found->second);
        }
        if (!any) unmatched.push_back(rule);
        ++index;
    }
    for (const NodeId id : source.nodes.ids())  // an owner comes before the nodes inside it
        if (const NodeId owner = source[source[id].graph].owner; owner.valid())
            chosen[id] = std::max(chosen[id], chosen[owner]);
    return chosen;
}

std::vector<Rule> unmatchedRules(const Model& source, const Recipe& recipe) {
    std::vector<Rule> unmatched;
    applyRules(source, recipe, unmatched);
    return unmatched;
}

}  // namespace ql
