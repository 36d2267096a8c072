#pragma once

#include "core/engine/plan.h"

namespace ql {

/// Keeps fusion from hiding NaN. oneDNN's fused Relu and Clip replace NaN with one of their bounds. So once a Conv or
/// MatMul has received NaN or an infinity, such steps run unfused for the rest of the run. To save time, a finite
/// weight is scanned only once, and a tensor that comes straight from another Conv or MatMul is not scanned.
class NanWatch {
public:
    /// Turns the watch on. Until this is called, allows() scans nothing and returns true.
    void enable(const ExecutionPlan& plan, bool trustsProducts);

    void startRun() { hasSeen_ = false; }

    /// Marks the step's result as needing a scan. Call this when the result comes from a cache, since the inputs that
    /// it was computed from were not scanned in this run.
    void distrust(const Step& step);

    /// Scans the inputs of a step that is about to run on the CPU. Returns false if the step must not run fused.
    bool allows(const Step& step, const Call& call);

private:
    const ExecutionPlan* plan_ = nullptr;
    /// Whether the result of a Conv or MatMul can skip the scan. It cannot in a session with a device, because inputs
    /// are not scanned there.
    bool trustsProducts_ = false;
    IdVector<TensorId, bool> isTrusted_;
    bool hasSeen_ = false;
};

}  // namespace ql
