#include "core/quant/targets/target.h"

namespace ql {

const TargetRules& rulesOf(Target target) {
    static const std::array<TargetRules, kTargetNames.size()> kRules{onnxRuntimeRules(), tensorRtRules(),
                                                                     simulationRules()};
    return kRules[static_cast<size_t>(target)];
}

}  // namespace ql
