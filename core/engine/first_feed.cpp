#include "core/engine/first_feed.h"

#include "core/engine/agreement.h"
#include "core/engine/placement.h"
#include "core/model/keys.h"
#include "core/model/labels.h"
#include "core/model/topology.h"
#include "kernels/device/device.h"
#include "kernels/device/driver.h"
#include "kernels/statistics.h"

namespace ql {
namespace {

/// Extends `key` with everything that determines the step's kernels: its operators, and its inputs' types, shapes and
/// layouts. The values of activations are not included.
Key keyOf(const Model& model, const Step& step, const std::vector<Tensor>& inputs, Key key) {
    for (const NodeId id : step.nodes) key = key.with(operatorKey(model[id]));
    for (const Tensor& input : inputs)
        key = key.with(formatted("{}{}{}", input.type(), input.shape(), static_cast<int>(input.layout())));
    return key;
}

/// Runs the step on the CPU. Returns false if the CPU cannot compute it, so that there is nothing to compare with.
bool repeatOnCpu(const Step& step, Call& call) {
    const auto hasNan = [](const Tensor& x) { return isFloat(x.type()) && !cpu::isAllFinite(x.to(DType::Float32)); };
    if (step.hidesNan && std::ranges::any_of(call.inputs, hasNan)) return false;  // see NanWatch
    try {
        if (step.fused) return step.fused(call);
        runOperator(*step.op, call);
        return true;
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unsupported) throw;
        return false;
    }
}

}  // namespace

FirstFeedCheck::FirstFeedCheck(const Model& model, Device& device)
    : model_(model), device_(device), isShape_(shapeArithmetic(model)) {}

void FirstFeedCheck::compare(const Step& step, const Call& call, const std::vector<Tensor>& given,
                             const Key& constants) {
    Device::Comparisons& comparisons = device_.comparisons();
    const std::string key = keyOf(model_, step, given, constants).hex();
    if (comparisons.steps.contains(key) || isRandom(call.node)) return;
    std::vector<Tensor> inputs = given;
    for (Tensor& input : inputs) input = input.on(nullptr);
    StepState state;
    Call again{call.node, call.runner, state, inputs, std::vector<Tensor>(call.outputs.size())};
    if (!repeatOnCpu(step, again)) return;
    const StepTolerance tolerance = toleranceOf(model_, step, inputs, device_.driver().allowsTf32());
    for (size_t i = 0; i < step.outputs.size(); ++i) {
        const std::string how =
            step.outputs[i].valid() ? disagreement(again.outputs[i], call.outputs[i], tolerance) : "";
        if (how.empty()) continue;
        if (step.mayRunUnfused) unsupported("it differs as one step");  // its nodes are then compared one by one
        if (comparisons.difference.empty())
            comparisons.difference = formatted(
                "{} and the CPU differ on the first feed: from the same inputs, the result of {} {}. The CPU computes "
                "each step that differs",
                device_.name(), describeNode(model_, step.subject), how);
        unsupported("{}", comparisons.difference);
    }
    comparisons.steps.insert(key);
    agreed_.push_back(key);
}

void FirstFeedCheck::noteOnCpu(const Step& step) {
    if (std::ranges::any_of(step.outputs, [&](TensorId id) { return id.valid() && !isShape_[id]; }))
        operatorsOnCpu_.insert(model_[step.subject].op);
}

void FirstFeedCheck::report(const Progress& progress) const {
    if (const auto& remember = device_.comparisons().remember; remember && !agreed_.empty()) remember(agreed_);
    if (!operatorsOnCpu_.empty())
        progress.warn(formatted("the CPU computes the nodes that {} has no kernel for, of these operators: {}",
                                device_.name(), joinText({operatorsOnCpu_.begin(), operatorsOnCpu_.end()})));
    if (device_.bytesLeftOut() > 0)
        progress.warn(
            formatted("the weights do not all fit in the memory of {}, so the rest are uploaded a layer at a time, "
                      "for every feed",
                      device_.name()));
    // This warning comes last, and is repeated in every session, because the window shows only the latest warning.
    if (const std::string& difference = device_.comparisons().difference; !difference.empty())
        progress.warn(difference);
}

}  // namespace ql
