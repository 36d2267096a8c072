#pragma once

#include <set>

#include "core/engine/plan.h"
#include "core/support/progress.h"

namespace ql {

/// Checks a device against the CPU during a session's first feed. The CPU repeats each step on the inputs that the
/// device had, and takes over any step whose results differ. The user is warned about such steps, and about operators
/// that the device has no kernel for. A step that already agreed in another session, or in an earlier command, is not
/// compared again.
class FirstFeedCheck {
public:
    FirstFeedCheck(const Model& model, Device& device);

    /// Repeats the step on the CPU, after the device has filled the outputs of `call`. `given` holds the step's inputs,
    /// and `constants` is the content hash of the constant ones. If the results differ, throws an Unsupported error,
    /// just as a kernel that the device lacks does.
    void compare(const Step& step, const Call& call, const std::vector<Tensor>& given, const Key& constants);

    /// Records that the step ran on the CPU, for report(). Constants and shape arithmetic are ignored, since they never
    /// run on a device.
    void noteOnCpu(const Step& step);

    /// Saves the keys of the steps that agreed, and issues the warnings.
    void report(const Progress& progress) const;

    /// The result of shapeArithmetic() for the model, to be passed to placementOf().
    const IdVector<TensorId, bool>& isShape() const { return isShape_; }

private:
    const Model& model_;
    Device& device_;
    IdVector<TensorId, bool> isShape_;
    std::set<std::string> operatorsOnCpu_;
    std::vector<std::string> agreed_;  // the keys of the steps that agreed with the CPU in this session
};

}  // namespace ql
