#pragma once

#include <set>

#include "core/engine/plan.h"
#include "core/support/progress.h"

namespace ql {

/// Follows a session's first feed on a device: the CPU repeats each step from the device's own inputs, and takes over a
/// step in which they differ. The user is told of that, and of what the device left to the CPU. A step that agreed in
/// another session, or in an earlier command, is skipped.
class FirstFeed {
public:
    FirstFeed(const Model& model, Device& device);

    /// After the device has answered `call`. `given` are its inputs, and `constants` the key of those that are
    /// constant. If the results differ, it throws Unsupported, as a kernel does that the device lacks.
    void compare(const Step& step, const Call& call, const std::vector<Tensor>& given, const Key& constants);

    /// Constants and shape arithmetic, which never go to a device, are not worth a mention.
    void noteOnCpu(const Step& step);

    void report(const Progress& progress) const;

    /// See placementOf().
    const IdVector<TensorId, bool>& isShape() const { return isShape_; }

private:
    const Model& model_;
    Device& device_;
    IdVector<TensorId, bool> isShape_;
    std::set<std::string> operatorsOnCpu_;
    std::vector<std::string> agreed_;  // the keys of the steps that this session has compared
};

}  // namespace ql
