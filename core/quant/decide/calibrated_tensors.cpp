#include "core/quant/decide/calibrated_tensors.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/decide/choose.h"
#include "core/quant/graph/canonical.h"

namespace ql {
namespace {

/// Marks the model's inputs, and the inputs and outputs of each fused group that may be quantized or whose statistics
/// the decisions read. Other tensors need not be observed, so the engine can keep fusing across them.
IdVector<TensorId, bool> tensorsAroundIntegers(const Model& model, const Model& source, const Recipe& recipe) {
    // Plan with placeholder statistics that trigger no hazard. Real statistics can only exclude more nodes, so this
    // gives a superset of the tensors that need calibrating.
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

}  // namespace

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
