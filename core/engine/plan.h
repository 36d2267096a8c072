// Turns a model into lists of steps. Planning walks each graph backwards from what is wanted, so a node that only a
// fused step reads is never run, and one that is wanted as well runs beside that step.
#pragma once

#include "core/engine/fallback.h"
#include "core/engine/registry.h"

namespace ql {

struct Placement {
    enum Kind : uint8_t {
        OnHost,     // every input comes to the CPU
        Untouched,  // it never reads its inputs' elements itself
        OnDevice,   // the first `count` inputs go to the device; a product's kernel takes its weights there itself
    };

    Kind kind = OnHost;
    size_t count = 0;
    std::vector<size_t> except;  // the inputs among those that the CPU reads, such as lengths

    bool moves(size_t input) const {
        return kind == OnDevice && input < count && std::ranges::count(except, input) == 0;
    }
};

struct Step {
    NodeId subject;             // the node that its Call is about
    std::vector<NodeId> nodes;  // all that it computes, in order
    std::vector<TensorId> inputs, outputs;
    std::vector<TensorId> captures;  // what its subgraphs read from outside

    /// Of a fused step. False, having changed nothing, if the inputs are not as it needs: its nodes then run one by
    /// one.
    std::function<bool(Call&)> fused;
    bool mayRunApart = false;  // its nodes one by one round the same, so a device may fall back on those
    const Operator* op = nullptr;
    std::shared_ptr<Fallback> fallback;
    std::vector<Step> apart;  // its nodes one by one, once that was needed

    std::vector<TensorId> lastInputs;  // dropped before it runs, so that it may overwrite them
    std::vector<TensorId> dead;        // dropped after it has run

    bool hidesNan = false;  // see NanWatch
    Placement placement;
    bool ranOnDevice = false;

    StepState state;
    double seconds = 0;
    int64_t runs = 0;
};

struct GraphPlan {
    std::vector<Step> constants;  // run once
    std::vector<Step> steps;
    std::vector<TensorId> outputs;
    std::vector<TensorId> observedAtStart;  // inputs and constants
    std::vector<TensorId> deadAtEnd;
    bool isPrepared = false;
};

struct Demand {
    std::vector<TensorId> inputs;   // of the main graph; nothing before them runs
    std::vector<TensorId> outputs;  // of the main graph; nothing after them runs
    IdVector<TensorId, bool> observed;
    IdVector<TensorId, bool> streamed;  // weights that are read for each step; nothing made from them is kept
    bool isOnCpu = true;
};

struct ExecutionPlan {
    IdVector<GraphId, GraphPlan> graphs;
    IdVector<TensorId, bool> constant;
};

ExecutionPlan makePlan(const Model& model, const Demand& demand);

/// The step that runs one node by itself.
Step stepFor(const Model& model, NodeId id);

}  // namespace ql
