#include "core/quant/pipeline.h"
#include "core/quant/decide/decide.h"
#include "core/quant/emit/emit.h"
#include "core/quant/solve/sequence.h"
#include "core/quant/statistics/rows.h"
#include "core/samples/samples.h"

namespace ql {
namespace {

struct DecidedDraft : Draft {
    DecidedDraft(const Pipeline& pipeline, const Recipe& recipe, const Measurements& measurements)
        : Draft(pipeline.source, recipe, pipeline.records.get(), pipeline.engine) {
        plan.fisher = pipeline.fisherFor(recipe);
        decide(*this, measurements);
    }
};

const Solution* sequenceFrom(const Pipeline& pipeline, const Solution& bySite) {
    // A site with a twin gets a new copy of its solution each time, but the twin's own entry tells them apart.
    const auto isSame = [](const SolvedSite& a, const SolvedSite& b) {
        return a.site == b.site && a.format == b.format && a.layers == b.layers &&
               (a.solution == b.solution || a.site->twin);
    };
    for (const auto& [start, result] : pipeline.sequences)
        if (std::ranges::equal(start.solved, bySite.solved, isSame)) return &result;
    return nullptr;
}

/// A ruined output was measured without the sequence, which may have cured it. The export measures it again.
Plan emitSequence(Draft& draft, const Solution& solution) {
    Plan plan = emitPlan(draft, solution);
    plan.ownTexts = solution.ownTexts;
    if (!feedsHeldOutOfSequence(plan, draft.records->feeds).empty())
        std::erase_if(plan.problems, [](const Problem& problem) { return problem.kind == "ruined-output"; });
    return plan;
}

}  // namespace

std::optional<std::string> Pipeline::fisherKeyOf(const Recipe& recipe) const {
    if (!records || !records->samples || records->isRandom || recipe.recovery == Recovery::None ||
        !recipe.mentions(hasIntegerWeights))
        return std::nullopt;
    return recipeText({.target = recipe.target, .recovery = recipe.recovery, .outputs = recipe.outputs});
}

std::shared_ptr<const Fisher> Pipeline::fisherFor(const Recipe& recipe) const {
    const auto found = fishers.find(fisherKeyOf(recipe).value_or(""));
    return found != fishers.end() ? found->second : nullptr;
}

Plan Pipeline::build(const Recipe& recipe, const Measurements& measurements, const Progress& progress) {
    DecidedDraft draft(*this, recipe, measurements);
    const Solution solution = solver.solve(draft, progress);
    return emitPlan(draft, solution);
}

Plan Pipeline::buildInSequence(const Recipe& recipe, const Measurements& measurements, const Judge& isBetter,
                               const Progress& progress) {
    constexpr size_t kMostKept = 2;  // enough to undo an edit
    DecidedDraft draft(*this, recipe, measurements);
    const Solution bySite = solver.solve(draft, progress);
    const SequenceFeeds feeds = SequenceFeeds::of(draft, bySite, ownText != nullptr);
    if (feeds.fitted.empty()) return emitPlan(draft, bySite);
    if (const Solution* known = sequenceFrom(*this, bySite)) return emitSequence(draft, *known);
    const Samples own = feeds.ownTokens > 0 ? ownText(recipe, feeds.ownTokens, progress) : Samples();
    const Solution inSequence = solveInSequence(draft, bySite, feeds, own, progress);
    const auto planOf = [&](const Solution& solution) {
        DecidedDraft trial(*this, recipe, measurements);
        return emitPlan(trial, solution);
    };
    const std::vector<size_t> order = spreadOrder(records->samples->count);
    std::vector<size_t> heldOut;
    heldOut.reserve(feeds.heldOut.size());
    for (const size_t turn : feeds.heldOut) heldOut.push_back(order[turn]);
    const Solution& better =
        isBetter(planOf(inSequence), planOf(bySite), records->samples->only(heldOut)) ? inSequence : bySite;
    sequences.emplace_front(bySite, better);
    if (sequences.size() > kMostKept) sequences.pop_back();
    return emitSequence(draft, better);
}

Plan Pipeline::sketch(const Recipe& recipe, const Measurements* measurements) const {
    DecidedDraft draft(*this, recipe, measurements != nullptr ? *measurements : Measurements());
    const std::optional<Solution> bySite = measurements != nullptr ? solver.find(draft) : std::nullopt;
    const Solution* inSequence = bySite ? sequenceFrom(*this, *bySite) : nullptr;
    draft.plan.isPending =
        bySite ? inSequence == nullptr && !SequenceFeeds::of(draft, *bySite, ownText != nullptr).fitted.empty()
               : draft.canonical.has_value();
    return inSequence != nullptr ? emitSequence(draft, *inSequence) : emitPlan(draft, bySite.value_or(Solution()));
}

Plan unquantizedPlan(const ModelPtr& source) { return Pipeline{source}.build({}, {}, {}); }

}  // namespace ql
