#include "core/engine/nan_watch.h"

#include "core/model/operators.h"
#include "kernels/statistics.h"

namespace ql {

void NanWatch::enable(const ExecutionPlan& plan, bool trustsProducts) {
    plan_ = &plan;
    trustsProducts_ = trustsProducts;
    isTrusted_.resize(plan.constant.size());
}

void NanWatch::distrust(const Step& step) {
    if (plan_ != nullptr && !step.outputs.empty() && step.outputs[0].valid()) isTrusted_[step.outputs[0]] = false;
}

bool NanWatch::allows(const Step& step, const Call& call) {
    if (plan_ == nullptr || !isConvOrMatMul(call.node)) return true;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
        const DType type = call.inputs[i].type();
        if (isHalf(type) && step.hidesNan) return false;  // only a device fuses 16-bit steps
        if (type != DType::Float32 || isTrusted_[step.inputs[i]]) continue;
        const bool isFinite = cpu::isAllFinite(call.inputs[i]);
        isTrusted_[step.inputs[i]] = isFinite && plan_->constant[step.inputs[i]];
        hasSeen_ = hasSeen_ || !isFinite;
    }
    isTrusted_[step.outputs[0]] = trustsProducts_;
    return !(step.hidesNan && hasSeen_);
}

}  // namespace ql
