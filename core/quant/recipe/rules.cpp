#include "core/quant/recipe/rules.h"

#include <unordered_map>

#include "core/model/labels.h"
#include "core/model/modules.h"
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

/// Matches rules against the modules that nodes came from.
class ModuleMatcher {
public:
    explicit ModuleMatcher(const Model& model) : titles_(Titles(model).nodes) {
        for (const std::string& path : modulePaths(model)) paths_.add(path.empty() ? "" : "." + dottedPath(path) + ".");
    }

    /// A pattern matches consecutive whole components of the node's module path, or the node's title.
    std::vector<NodeId> nodesOf(const Rule& rule) const {
        const std::string parts = "*." + (rule.by == Rule::By::Scope ? dottedPath(rule.pattern) : rule.pattern) + ".*";
        std::vector<NodeId> nodes;
        for (const NodeId id : paths_.ids())
            if (globMatches(parts, paths_[id]) || globMatches(rule.pattern, titles_[id])) nodes.push_back(id);
        return nodes;
    }

private:
    IdVector<NodeId, std::string> titles_, paths_;
};

}  // namespace

IdVector<NodeId, int> applyRules(const Model& source, const Recipe& recipe, std::vector<Rule>& unmatched) {
    IdVector<NodeId, int> chosen(source.nodes.size(), -1);
    if (recipe.rules.empty()) return chosen;
    const auto labels = nodeLabels(source);
    std::unordered_map<std::string_view, NodeId> byLabel;
    for (const NodeId id : source.nodes.ids()) byLabel[labels[id]] = id;
    std::optional<ModuleMatcher> modules;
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
        if (!any && (rule.by == Rule::By::Name || rule.by == Rule::By::Scope)) {
            if (!modules) modules.emplace(source);
            for (const NodeId id : modules->nodesOf(rule)) std::tie(chosen[id], any) = std::pair(index, true);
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

std::string whyUnavailable(const Model& source, const Recipe& recipe, const std::vector<NodeId>& nodes,
                           Precision precision) {
    const TargetRules& target = recipe.targetRules();
    if (target.refusals.contains(precision)) return target.refusals.at(precision);
    std::string reason;
    for (const NodeId id : precision == Precision::Fp32 ? std::vector<NodeId>() : nodes)
        if (reason = target.obstacle(source, source[id], precision); reason.empty()) break;
    return reason;
}

}  // namespace ql
