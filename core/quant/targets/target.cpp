#include "core/quant/targets/target.h"

#include "core/model/operators.h"

namespace ql {

bool TargetRules::hasIntegerKernel(const Node& node) {
    return picksElements(node) || hasTrait(node, OpTrait::IntegerKernel);
}

const TargetRules& rulesOf(Target target) {
    static const std::array<TargetRules, kTargetNames.size()> kRules{
        onnxRuntimeRules(), tensorRtRules(), simulationRules(), openVinoRules(), qnnRules(), onnxRuntimeCudaRules()};
    return kRules[static_cast<size_t>(target)];
}

}  // namespace ql
