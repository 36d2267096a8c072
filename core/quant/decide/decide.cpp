#include "core/quant/decide/decide.h"
#include "core/model/schema.h"
#include "core/quant/decide/activation_ranges.h"
#include "core/quant/decide/choose.h"
#include "core/quant/decide/fold.h"
#include "core/quant/decide/four_bit_layers.h"
#include "core/quant/decide/storage.h"
#include "core/quant/decide/tied_weights.h"
#include "core/quant/graph/raise_opset.h"
#include "core/quant/recipe/edits.h"

namespace ql {
namespace {

constexpr int kPerChannelAndBFloat16 = 13;

/// Returns the lowest opset in which the node can have this precision.
int opsetFor(const Model& model, const Node& node, Precision precision, const Recipe& recipe) {
    constexpr int kPerTensor = 11;
    constexpr int kFloat8 = 19;
    constexpr int kBlocksAndInt16 = 21;
    if (precision == Precision::Fp8) return kFloat8;
    if (precision == Precision::W8A16 ||
        (isWeightOnly(precision) && recipe.targetRules().blocks.reader != BlockRules::Reader::MatMulNBits))
        return kBlocksAndInt16;
    if (isWeightOnly(precision)) return kPerTensor;
    if (hasIntegerWeights(precision)) return recipe.perChannel ? kPerChannelAndBFloat16 : kPerTensor;
    const TargetRules& target = recipe.targetRules();
    if (precision != Precision::Bf16) return target.leastOpset(model, node, precision);
    int opset = std::max({kPerChannelAndBFloat16, model.opset(), target.leastOpset(model, node, precision)});
    while (!target.simulates(DType::BFloat16) && opset < opsetForTypes(model, DType::BFloat16) &&
           !slotsComputingIn(model, node, opset, DType::BFloat16))
        ++opset;
    return opset;
}

int neededOpset(const Draft& draft) {
    int opset = draft.model.opset();
    for (const NodeId id : liveNodes(draft.model)) {
        const Node& node = draft.model[id];
        if (const Precision storage = draft.storageOf(id); storage == Precision::Bf16 || storage == Precision::W8)
            opset = std::max(opset, kPerChannelAndBFloat16);
        if (node.domain.empty())
            opset =
                std::max({opset, node.opset, opsetFor(draft.model, node, draft.precisionOf(id), draft.plan.recipe)});
    }
    return opset;
}

void applyExclusions(Draft& draft, const Measurements& measurements) {
    Plan& plan = draft.plan;
    const ExcludedLayers& excluded = measurements.excluded;
    for (const auto& [id, reason] : excluded.keptFloat) {
        const Decision& decision = plan.decisions[id];
        if (decision.isExplicit || decision.precision == decision.source) continue;
        for (const NodeId member : draft.groups.of(id)) plan.decisions[member].isHazard = true;
        draft.overrule(id, Precision::Fp32, reason);
    }
    if (!excluded.keptFloat.empty()) chooseStorage(draft.model, plan.recipe, plan.decisions);
    for (const NodeId id : excluded.keptWide) plan.decisions[id].storage = Precision::Fp32;
    if (!measurements.instability.empty()) plan.warnings.push_back(measurements.instability);
    // The ruined output was measured without the user's edits, so it says nothing about an edited recipe. That is
    // measured when it is exported.
    if (measurements.ruin && withoutEdits(plan.recipe) == plan.recipe) plan.problems.push_back(*measurements.ruin);
}

void excludeCostlyMatMuls(Draft& draft, const Measurements& measurements) {
    for (const NodeId id : measurements.costlyMatMuls)
        if (!draft.plan.decisions[id].isExplicit)
            draft.overrule(
                id, Precision::Fp32,
                draft.records->samples
                    ? "it multiplies two activations, which was measured to cost more accuracy than it buys time"
                    : "it multiplies two activations, and only samples can show what that costs");
}

void widenActivations(Draft& draft, const Measurements& measurements) {
    for (const auto& [id, precision] : measurements.widerLayers)
        if (const Decision& decision = draft.plan.decisions[id];
            !decision.isExplicit && decision.precision == Precision::Int8)
            draft.overrule(id, precision,
                           "one 8-bit range for its activations was measured to lose much more than its share");
}

void chooseRecovery(Draft& draft, const Measurements& measurements) {
    if (!draft.recovers() || draft.records == nullptr || draft.records->isRandom ||
        std::ranges::none_of(draft.plan.decisions, hasIntegerWeights, &Decision::precision))
        return;
    if (!draft.records->samples)
        draft.plan.warnings.emplace_back(
            "a capture has only each channel's range, so channels were rescaled by an estimate, and compensation, bias "
            "correction and INT8 products of two activations were left out; calibrate on samples for those");
    if (measurements.recoveryHarms)
        draft.plan.warnings.emplace_back(
            "on these samples, recovery made the model's output worse, so the layers are left as rounded; more samples "
            "may help");
    draft.fitsToSamples = !measurements.recoveryHarms;
}

}  // namespace

void requireSupported(const Recipe& recipe, const IdVector<NodeId, Decision>& decisions) {
    recipe.checkFormats();
    for (const auto& [precision, refusal] : recipe.targetRules().refusals) {
        const auto hasIt = [&](const Decision& each) { return each.computes && each.precision == precision; };
        require(!recipe.mentions(precision) || std::ranges::none_of(decisions, hasIt), "{}", refusal);
    }
}

void decide(Draft& draft, const Measurements& measurements) {
    Plan& plan = draft.plan;
    plan.decisions = choosePrecisions(draft.model, draft.groups, *plan.source, plan.recipe, draft.records);
    if (!plan.changesAnything()) return;
    requireSupported(plan.recipe, plan.decisions);
    if (draft.model.opset() > plan.source->opset())
        plan.warnings.push_back(
            formatted("the opset is raised to {}, the first with LayerNormalization", draft.model.opset()));
    draft.canonical = draft.model;

    applyExclusions(draft, measurements);
    excludeCostlyMatMuls(draft, measurements);
    if (measurements.recoveryHarms) {
        plan.fisher = nullptr;  // the ranges that it gives are fitted to the samples too
    } else {
        widenActivations(draft, measurements);
    }
    raiseOpset(draft.editor(), neededOpset(draft));
    assignRanges(draft);
    draft.editor().sort();
    foldConstants(draft);
    draft.editor().sort();
    findTiedWeights(draft);
    widenSensitiveLayers(draft, measurements);
    chooseRecovery(draft, measurements);
}

}  // namespace ql
