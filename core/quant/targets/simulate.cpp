// A graph that gives the preview's numbers in any CPU runtime.
#include "core/quant/targets/target.h"

namespace ql {

TargetRules simulationRules() {
    TargetRules rules = onnxRuntimeRules();
    rules.title = "Simulate in FP32, for any CPU runtime";
    rules.simulatedTypes = {DType::Float16, DType::BFloat16};
    rules.blocks = {};
    rules.hasIntegerLstm = false;
    rules.leastOpset = TargetRules().leastOpset;
    rules.cautions.clear();
    return rules;
}

}  // namespace ql
