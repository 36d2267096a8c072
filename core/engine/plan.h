// Turns a model into a list of steps for each graph. The planner walks each graph backwards from the requested tensors.
// So a node inside a fused step does not run by itself, unless its result is also needed elsewhere; it then runs in
// addition to the fused step.
#pragma once

#include "core/engine/fallback.h"
#include "core/engine/registry.h"

namespace ql {

/// Says where a step's inputs must be before it runs, in a session that has a device.
struct Placement {
    enum Kind : uint8_t {
        OnHost,     // every input is brought to the CPU
        Untouched,  // inputs stay where they are, since the step never reads their elements itself
        OnDevice,   // the first `count` inputs go to the device; a Conv or MatMul kernel uploads its own weights
    };

    Kind kind = OnHost;
    size_t count = 0;
    std::vector<size_t> except;  // those of the first `count` inputs that are not moved, such as lengths

    bool moves(size_t input) const {
        return kind == OnDevice && input < count && std::ranges::count(except, input) == 0;
    }
};

/// The unit of execution: one node, or several fused nodes.
struct Step {
    NodeId subject;             // the main node, which becomes Call::node and is named in errors
    std::vector<NodeId> nodes;  // every node that the step computes, in topological order
    std::vector<TensorId> inputs, outputs;
    std::vector<TensorId> captures;  // the outer-scope tensors that the node's subgraphs read

    /// The kernel of a fused step; empty for a single node. If the inputs do not suit the kernel, it changes nothing
    /// and returns false, and the step's nodes then run one by one.
    std::function<bool(Call&)> fused;
    bool mayRunUnfused = false;  // the nodes round the same one by one, so a device may fall back on that
    const Operator* op = nullptr;
    std::shared_ptr<Fallback> fallback;
    std::vector<Step> unfused;  // a step for each node, created when the step first has to run unfused

    std::vector<TensorId> lastInputs;  // inputs last used here; released before the step runs, so it may overwrite them
    std::vector<TensorId> dead;        // tensors that are released after the step has run

    bool hidesNan = false;  // see NanWatch
    Placement placement;
    bool ranOnDevice = false;

    StepState state;
    double seconds = 0;
    int64_t runs = 0;
};

struct GraphPlan {
    std::vector<Step> constants;  // steps with constant results, which run only once
    std::vector<Step> steps;
    std::vector<TensorId> outputs;
    std::vector<TensorId> observedAtStart;  // observed inputs and constants, which are reported before the steps run
    std::vector<TensorId> deadAtEnd;
    bool isPrepared = false;
};

/// Describes what a plan must compute, and from what.
struct PlanRequest {
    std::vector<TensorId> inputs;   // tensors of the main graph that the caller supplies
    std::vector<TensorId> outputs;  // tensors of the main graph that the caller wants back
    IdVector<TensorId, bool> observed;
    IdVector<TensorId, bool> streamed;  // weights that are read again for each step; nothing derived is kept
    bool isOnCpu = true;
};

struct ExecutionPlan {
    IdVector<GraphId, GraphPlan> graphs;
    IdVector<TensorId, bool> constant;
};

ExecutionPlan makePlan(const Model& model, const PlanRequest& request);

/// Returns a step that runs one node by itself, without fusion.
Step stepFor(const Model& model, NodeId id);

}  // namespace ql
