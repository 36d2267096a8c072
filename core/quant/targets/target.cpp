#include "core/quant/targets/target.h"

#include "core/model/operators.h"
#include "core/quant/graph/fused_groups.h"

namespace ql {

bool TargetRules::hasIntegerKernel(const Node& node) {
    return picksElements(node) || hasTrait(node, OpTrait::IntegerKernel);
}

const TargetRules& rulesOf(Target target) {
    static const std::array<TargetRules, kTargetNames.size()> kRules{
        onnxRuntimeRules(), tensorRtRules(), simulationRules(), openVinoRules(), qnnRules(), onnxRuntimeCudaRules()};
    return kRules[static_cast<size_t>(target)];
}

int opsetForTypes(const Model& model, DType type) {
    constexpr int kWithBFloat16Convolutions = 22;
    return type == DType::BFloat16 ? std::max(model.opset(), kWithBFloat16Convolutions) : model.opset();
}

bool TargetRules::quantizesResult(const Model& model, const Node& head, Precision precision) const {
    return hasStaticIntegers(precision) && quantizedResults != QuantizedResults::None && !isEmbedding(model, head) &&
           (quantizedResults == QuantizedResults::All || head.is("Conv") || !isConvOrMatMul(head));
}

}  // namespace ql
