#include "core/quant/recipe/edits.h"

namespace ql {

Recipe withBase(Recipe recipe, Precision precision) {
    recipe.base = precision;
    recipe.rules.clear();
    return recipe;
}

Recipe withNodes(Recipe recipe, const std::vector<NodeId>& nodes, const Format& format, const FusedGroups& groups,
                 const IdVector<NodeId, std::string>& labels) {
    std::set<NodeId> heads;
    std::set<std::string_view> members;
    for (const NodeId id : nodes) {
        heads.insert(groups.head[id]);
        for (const NodeId member : groups.of(id)) members.insert(labels[member]);
    }
    std::erase_if(recipe.rules,
                  [&](const Rule& rule) { return rule.by == Rule::By::Node && members.contains(rule.pattern); });
    if (format.precision == Precision::Fp32 && !recipe.quantizesAnything()) return recipe;  // all is FP32 already
    for (const NodeId head : heads) recipe.rules.push_back({Rule::By::Node, labels[head], format});
    return recipe;
}

Recipe withoutEdits(Recipe recipe) {
    recipe.rules.clear();
    recipe.ranges.clear();
    recipe.smoothedRanges.clear();
    recipe.calibration = {};
    return recipe;
}

Recipe withBaseFormat(Recipe recipe, const Format& format) {
    recipe.rules.clear();
    recipe.formats.erase(format.precision);
    recipe.setBase(format);
    return recipe;
}

Recipe withTarget(Recipe recipe, Target target) {
    recipe.target = target;
    if (std::ranges::count(recipe.targetRules().blocks.sizes, recipe.block) == 0) recipe.block = 0;
    return recipe;
}

Recipe withMethod(Recipe recipe, Method method) {
    recipe.calibration.method = method;
    return recipe;
}

Recipe withRecovery(Recipe recipe, Recovery recovery) {
    recipe.recovery = recovery;
    return recipe;
}

}  // namespace ql
