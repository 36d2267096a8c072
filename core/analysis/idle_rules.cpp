#include "core/analysis/idle_rules.h"

#include "core/quant/decide/choose.h"
#include "core/quant/recipe/rules.h"

namespace ql {
namespace {

bool areAlike(const IdVector<NodeId, Decision>& a, const IdVector<NodeId, Decision>& b, const Recipe& recipe) {
    return std::ranges::equal(a, b, [&](const Decision& x, const Decision& y) {
        return x.formatIn(recipe) == y.formatIn(recipe) && x.storage == y.storage;
    });
}

}  // namespace

std::string whyRuleIsIdle(const Plan& plan, size_t rule, Planner& planner, const Progress& progress) {
    const Model& source = *plan.source;
    const Records* records = planner.records();
    Recipe without = plan.recipe;
    without.rules.erase(without.rules.begin() + static_cast<int64_t>(rule));
    // Compare the precisions that are chosen without running the model first, since that is quick. If they match,
    // compare the full plans too, because a rule may override a decision that is made by measuring.
    if (!areAlike(choosePrecisions(source, plan.recipe, records), choosePrecisions(source, without, records),
                  without) ||
        !areAlike(plan.decisions, planner.planBySite(without, progress).decisions, without))
        return "";
    std::vector<Rule> unmatched;
    const IdVector<NodeId, int> winners = applyRules(source, plan.recipe, unmatched);
    const Precision asked = plan.recipe.rules[rule].format.precision;
    std::string reason = "a later rule decides for its nodes";
    for (const NodeId id : winners.ids()) {
        const Decision& decision = plan.decisions[id];
        if (winners[id] != static_cast<int>(rule) || decision.asked != asked) continue;
        if (decision.precision != asked)
            return formatted("its nodes cannot have {}, since {}", nameOf(asked), decision.note);
        reason = formatted("its nodes have {} anyway", nameOf(asked));
    }
    return reason;
}

}  // namespace ql
