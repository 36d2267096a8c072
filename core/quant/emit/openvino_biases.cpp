#include "core/model/operators.h"
#include "core/quant/emit/passes.h"
#include "kernels/statistics.h"

namespace ql {

// OpenVINO's loader drops a bias that is the same in each channel, or merges it with the scales. A chain of small INT8
// MatMuls without a bias is then fused into a kernel that computes garbage (2026.4 and 2026.5). So such a layer gets an
// added bias that differs between channels by a negligible amount.
void keepBiasesDistinct(Draft& draft) {
    constexpr float kNegligible = 1e-30F;
    constexpr float kLastBits = 0x1p-22F;
    Model& model = draft.model;
    for (const auto& [id, rounded] : draft.plan.weights) {
        const Node layer = model[id];
        if (draft.precisionOf(id) != Precision::Int8 || !layer.isAny({"MatMul", "Gemm"}) ||
            model[layer.input(0)].type.rank() > 2 || rounded.levels->shape().size() != 2)
            continue;
        const auto slot = biasSlot(draft, id);
        const Weight* bias = slot ? model.weightOf(model[slot->first].input(slot->second)) : nullptr;
        const auto [least, greatest] = bias != nullptr ? cpu::finiteRange(bias->value()) : std::pair(0.0F, 0.0F);
        if (least != greatest) continue;
        std::vector<float> ramp(outputChannels(layer, rounded.levels->shape()));
        ramp[0] = std::max(std::abs(least) * kLastBits, kNegligible);
        const TensorId output = layer.output();
        const TensorId values = draft.addWeight("negligible_bias", makeWeight(Tensor::of(ramp)), layer.graph);
        draft.editor().addNode("Add", {draft.editor().divertOutput(id, 0, "_unbiased"), values}, output, id);
    }
}

}  // namespace ql
