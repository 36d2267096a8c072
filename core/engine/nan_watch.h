#pragma once

#include "core/engine/plan.h"

namespace ql {

/// oneDNN's fused Relu and Clip turn NaN into a bound. So once a product has met NaN or an infinity, the rest of the
/// run must not use them. What one product hands to the next needs no look, and a weight only one.
class NanWatch {
public:
    /// Until this is called, nothing is looked at.
    void enable(const ExecutionPlan& plan, bool trustsProducts);

    void startRun() { hasSeen_ = false; }

    /// For a result that comes from a cache: nothing saw how it was made.
    void distrust(const Step& step);

    /// Looks at the inputs of a step on the CPU. False if it must not run fused.
    bool allows(const Step& step, const Call& call);

private:
    const ExecutionPlan* plan_ = nullptr;
    bool trustsProducts_ = false;  // not if some run on a device, where nobody looks at their inputs
    IdVector<TensorId, bool> isTrusted_;
    bool hasSeen_ = false;
};

}  // namespace ql
