#include "core/gradient/rules.h"

#include <unordered_map>

#include "core/model/understanding.h"

namespace ql {

const GradientRule* gradientRuleFor(const Node& node) {
    static const auto kByName = [] {
        std::unordered_map<std::string_view, GradientRule> byName;
        for (const auto family : {attentionRules, elementwiseRules, movementRules, normRules, productRules})
            for (const GradientRule& rule : family()) byName.emplace(rule.op, rule);
        return byName;
    }();
    const auto found = kByName.find(node.qualifiedOp());
    return found != kByName.end() && !node.isMalformed && isUnderstood(node) ? &found->second : nullptr;
}

}  // namespace ql
