#include "core/quant/emit/emit.h"
#include "core/model/labels.h"
#include "core/quant/decide/activation_ranges.h"
#include "core/quant/emit/objections.h"
#include "core/quant/emit/ort_fusions.h"
#include "core/quant/emit/passes.h"
#include "core/quant/emit/qnn_rewrites.h"
#include "core/quant/plan/rescale_notes.h"

namespace ql {
namespace {

using Pass = void (*)(Draft&);

/// Returns the passes that write quantized nodes in the patterns that the target's runtime fuses.
std::vector<Pass> passesFor(Target target) {
    switch (target) {
        case Target::TensorRt: return {emitWeightOnly, insertQuantizers, insertCasts};
        case Target::OpenVino: return {emitWeightOnly, keepBiasesDistinct, insertQuantizers, insertCasts};
        case Target::Qnn:
            return {computeRestInHalf, scaleBeforeSumming,  flattenGatherNd, castBytesThroughIntegers,
                    insertQuantizers,  separateActivations, insertCasts};
        default:
            return {emitWeightOnly,         emitIntegerLstms, insertQuantizers,  keepBiasesFromGemm,
                    blockOrtRequantization, insertCasts,      avoidFaultyFusions};
    }
}

void warnAboutCalibration(Plan& plan, const Records* records) {
    const Model& source = *plan.source;
    if ((records == nullptr || records->isRandom) && plan.recipe.mentions(Precision::Fp16) &&
        plan.countIn(Precision::Fp16) > 0)
        plan.warnings.emplace_back(
            "without real samples, FP16 overflow was ruled out only as far as constants and made-up inputs show it");
    if (records == nullptr) return;
    if (records->isRandom && std::ranges::any_of(plan.decisions, hasStaticRanges, &Decision::precision))
        plan.warnings.emplace_back(
            "the INT8 ranges come from random noise; calibrate on real samples before you deploy this model");
    IdVector<GraphId, int> seen(source.graphs.size());  // 1 if some tensor was recorded, 2 if one was reached too
    for (const TensorId id : source.values.ids())
        if (const TensorRecord* record = records->find(id))
            seen[source[id].graph] = std::max(seen[source[id].graph], record->isReached() ? 2 : 1);
    const auto scopes = scopeLabels(source);
    std::vector<std::string> unreached;
    for (const GraphId graph : source.graphs.ids())
        if (graph != kMainGraph && seen[graph] == 1 && seen[source[source[graph].owner].graph] != 1)
            unreached.push_back(scopes[graph]);
    if (!unreached.empty() && plan.recipe.needsRanges())
        plan.warnings.push_back("no sample reached these branches, so nothing in them was calibrated or checked: " +
                                joinText(unreached));
}

/// Clears the carriers that are no longer computed. Where only the source's tensor is gone, its carrier takes over its
/// name.
void restoreNames(Plan& plan) {
    IdVector<TensorId, bool> isMade(plan.model.values.size());
    for (const NodeId id : liveNodes(plan.model))
        for (const TensorId output : plan.model[id].outputs)
            if (output.valid()) isMade[output] = true;
    for (const TensorId id : plan.carriers.ids()) {
        TensorId& carrier = plan.carriers[id];
        if (!carrier.valid() || !plan.model[carrier].producer.valid()) continue;
        if (!isMade[carrier]) {
            carrier = {};
        } else if (!isMade[id]) {
            std::swap(plan.model[id].name, plan.model[carrier].name);
        }
    }
}

/// Moves the quantizers and ranges of rescaled tensors into `plan.toSource`, so that nobody mistakes them for ranges of
/// the source's values.
void setRescaledRangesApart(Plan& plan) {
    for (auto& [id, rescaled] : plan.toSource) {
        if (!plan.quantizers.contains(rescaled.holder)) continue;
        rescaled.quantizer = plan.quantizers.extract(rescaled.holder).mapped();
        rescaled.range = plan.ranges.extract(rescaled.holder).mapped();
    }
    const auto isAdded = [&](const auto& entry) { return !plan.source->values.has(entry.first); };
    std::erase_if(plan.quantizers, isAdded);
    std::erase_if(plan.ranges, isAdded);
}

}  // namespace

Plan emitPlan(Draft& draft, const Solution& solution) {
    Plan& plan = draft.plan;
    if (!draft.canonical) {
        plan.model = std::move(draft.original);
        plan.decisions.resize(plan.source->nodes.size());
        plan.problems = targetProblems(plan, draft.records);
        return std::move(plan);
    }
    applySolution(draft, solution);
    draft.editor().sort();
    std::vector<Pass> passes{completeRanges, roundWeights, scalePerToken, storeNarrowly};
    std::ranges::copy(passesFor(plan.recipe.target), std::back_inserter(passes));
    passes.push_back(shareTiedWeights);
    for (const Pass pass : passes) {
        pass(draft);
        draft.editor().sort();
    }
    plan.decisions.resize(plan.source->nodes.size());
    removeOrphans(plan.model, *draft.canonical);
    restoreNames(plan);
    setRescaledRangesApart(plan);
    writeRescaleNotes(plan);
    warnAboutCalibration(plan, draft.records);
    std::ranges::move(targetProblems(plan, draft.records), std::back_inserter(plan.problems));
    return std::move(plan);
}

}  // namespace ql
