#include "core/quant/pipeline.h"

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/prefixes.h"
#include "core/model/roles.h"
#include "core/model/schema.h"
#include "core/quant/canonical.h"
#include "core/quant/emit/raise_opset.h"
#include "core/quant/emit/rescale_notes.h"
#include "core/quant/passes.h"
#include "core/quant/targets/objections.h"

namespace ql {
namespace {

constexpr int kPerChannelAndBFloat16 = 13;

/// The least opset in which the node can have its precision.
int opsetFor(const Model& model, const Node& node, Precision precision, const Recipe& recipe) {
    constexpr int kPerTensor = 11;
    constexpr int kFloat8 = 19;
    constexpr int kBlocksAndShorts = 21;
    if (precision == Precision::Fp8) return kFloat8;
    if (precision == Precision::W8A16 || (isWeightOnly(precision) && !recipe.targetRules().hasBlockKernels))
        return kBlocksAndShorts;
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

int neededOpset(const PassContext& context) {
    int opset = context.model.opset();
    for (const NodeId id : liveNodes(context.model)) {
        const Node& node = context.model[id];
        if (const Precision storage = context.storageOf(id); storage == Precision::Bf16 || storage == Precision::W8)
            opset = std::max(opset, kPerChannelAndBFloat16);
        if (node.domain.empty())
            opset = std::max(
                {opset, node.opset, opsetFor(context.model, node, context.precisionOf(id), context.result.recipe)});
    }
    return opset;
}

void warnAboutEvidence(Plan& result, const Records* records) {
    const Model& source = *result.source;
    if ((records == nullptr || records->isRandom) && result.recipe.mentions(Precision::Fp16) &&
        result.countIn(Precision::Fp16) > 0)
        result.warnings.emplace_back(
            "without real samples, FP16 overflow was ruled out only as far as constants and made-up inputs show it");
    if (records == nullptr) return;
    if (records->isRandom && std::ranges::any_of(result.decisions, hasStaticRanges, &Decision::precision))
        result.warnings.emplace_back(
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
    if (!unreached.empty() && result.recipe.needsRanges())
        result.warnings.push_back("no sample reached these branches, so nothing in them was calibrated or checked: " +
                                  joinText(unreached));
}

/// Where a tensor's original is no longer needed, the one that stands for it takes its name.
void restoreNames(Plan& result) {
    IdVector<TensorId, bool> isMade(result.model.values.size());
    for (const NodeId id : liveNodes(result.model))
        for (const TensorId output : result.model[id].outputs)
            if (output.valid()) isMade[output] = true;
    for (const TensorId id : result.carriers.ids()) {
        TensorId& carrier = result.carriers[id];
        if (!carrier.valid() || !result.model[carrier].producer.valid()) continue;
        if (!isMade[carrier]) {
            carrier = {};
        } else if (!isMade[id]) {
            std::swap(result.model[id].name, result.model[carrier].name);
        }
    }
}

/// So that no reader takes them for ranges of the source's values.
void setRescaledRangesApart(Plan& result) {
    for (auto& [id, rescaled] : result.toSource) {
        if (!result.quantizers.contains(rescaled.holder)) continue;
        rescaled.quantizer = result.quantizers.extract(rescaled.holder).mapped();
        rescaled.range = result.ranges.extract(rescaled.holder).mapped();
    }
    const auto isAdded = [&](const auto& entry) { return !result.source->values.has(entry.first); };
    std::erase_if(result.quantizers, isAdded);
    std::erase_if(result.ranges, isAdded);
}

/// What goes into and comes out of each group that may become INT8 or that multiplies. The run may stay fused
/// elsewhere.
IdVector<TensorId, bool> tensorsAroundIntegers(const Model& model, const Model& source, const Recipe& recipe) {
    // Real records can only rule out more nodes than these harmless ones do.
    const Records harmless{.tensors = IdVector<TensorId, TensorRecord>(
                               source.values.size(), {true, {.count = 1, .zeros = 1, .min = 0, .max = 0}})};
    const FusedGroups groups(model);
    const auto decisions = choosePrecisions(model, groups, source, recipe, &harmless);
    IdVector<TensorId, bool> matters(model.values.size());
    for (const TensorId id : source.inputs()) matters[id] = true;
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        const bool counts = hasQuantizedWeights(decisions[id].precision) || isConvOrMatMul(node) ||
                            node.graph != kMainGraph || !node.subgraphs().empty() ||
                            hasTrait(node, OpTrait::Periodic) || hasTrait(node, OpTrait::Recurrent);
        if (!counts || groups.head[id] != id) continue;
        for (const std::vector<TensorId>* tensors : {&node.inputs, &model[groups.of(id).back()].outputs})
            for (const TensorId tensor : *tensors)
                if (tensor.valid()) matters[tensor] = true;
    }
    return matters;
}

/// Without a cache, a language model takes its whole text in every run, and for many rows the float kernel is the
/// faster.
Recipe withBlockInputFor(const Model& source, Recipe recipe) {
    if (recipe.blockInput != BlockInput::Auto || !recipe.mentions(Precision::W4)) return recipe;
    const Roles roles(source);
    const bool predictsTokens =
        roles.logits && source[source.outputs()[*roles.logits]].type.sizes().back() == roles.vocabulary;
    recipe.blockInput = predictsTokens && !roles.hasCache() ? BlockInput::Float : BlockInput::Int8;
    return recipe;
}

}  // namespace

Plan quantizeModel(const ModelPtr& source, const Recipe& recipe, const Records* records, const Engine& engine,
                   const Progress& progress, Solving solving, const Restraints* trial) {
    Plan result{.source = source, .recipe = withBlockInputFor(*source, recipe), .model = *source};
    for (const TensorId id : source->values.ids()) result.carriers.add(id);
    result.foldedInto.resize(source->values.size());

    if (!recipe.stripPrefix.empty()) result.renamed = stripPrefix(result.model, recipe.stripPrefix);
    const Model flat = canonicalOf(result.model);
    FusedGroups groups(flat);
    IdVector<NodeId, Decision> decisions = choosePrecisions(flat, groups, *source, recipe, records);
    result.decisions.assign(decisions.begin(), decisions.begin() + std::ssize(source->nodes));
    if (!result.changesAnything()) {
        result.problems = targetProblems(result, records);
        return result;
    }
    for (const auto& [precision, refusal] : recipe.targetRules().refusals)
        require(!recipe.mentions(precision) || result.countIn(precision) == 0, "{}", refusal);

    if (flat.opset() > source->opset())
        result.warnings.push_back(
            formatted("the opset is raised to {}, the first with LayerNormalization", flat.opset()));
    result.model = flat;
    PassContext context{result, result.model,      Editor(result.model), records,
                        engine, std::move(groups), std::move(decisions), progress,
                        solving};
    avoidRuin(context, trial);
    weighActivationProducts(context);
    raiseOpset(context.editor, neededOpset(context));
    std::vector<Pass> passes{assignRanges,   foldConstants, findTiedWeights, widenSensitiveLayers, recoverAccuracy,
                             completeRanges, roundWeights,  scalePerToken,   storeNarrowly};
    std::ranges::copy(recipe.targetRules().passes, std::back_inserter(passes));
    passes.push_back(shareTiedWeights);
    for (const Pass pass : passes) {
        pass(context);
        context.editor.sort();
    }
    removeOrphans(result.model, flat);
    restoreNames(result);
    setRescaledRangesApart(result);
    writeRescaleNotes(result);
    warnAboutEvidence(result, records);
    std::ranges::move(targetProblems(result, records), std::back_inserter(result.problems));
    return result;
}

std::vector<TensorId> tensorsToCalibrate(const Model& source, const Recipe& recipe) {
    if (!recipe.quantizesAnything()) return {};
    const Model model = canonicalOf(source);
    IdVector<TensorId, bool> skipped = constantTensors(source);
    if (!recipe.mentions(Precision::Fp16) && !recipe.mentions(Precision::Bf16) && recipe.targetRules().hasFloat32) {
        const IdVector<TensorId, bool> matters = tensorsAroundIntegers(model, source, recipe);
        for (const TensorId id : source.values.ids()) skipped[id] = skipped[id] || !matters[id];
    }
    std::vector<TensorId> tensors;
    for (const TensorId id : source.values.ids())
        if (!skipped[id] && model.typeOf(id) == DType::Float32) tensors.push_back(id);
    return tensors;
}

}  // namespace ql
