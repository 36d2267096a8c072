#pragma once

#include "core/engine/activation_cache.h"
#include "core/engine/weight_store.h"
#include "core/model/model.h"
#include "core/support/progress.h"

namespace ql {

/// What all sessions of a program share.
struct Engine {
    bool allowFallback = true;  // to ONNX Runtime, for nodes with no native kernel
    std::shared_ptr<WeightStore> store = std::make_shared<WeightStore>();
    std::shared_ptr<Device> device;  // null for the CPU, which also runs what the device cannot
    /// Droppable weights are read for each step, and not held. That happens anyway where they would crowd the memory.
    bool streamsWeights = false;

    /// For running feeds like this one once each: it streams, unless reading would take longer than computing.
    Engine forOnePass(const std::vector<Tensor>& feed) const;
};

struct SessionOptions {
    std::optional<std::vector<TensorId>> inputs;   // in place of the model's own; nothing before them runs
    std::optional<std::vector<TensorId>> outputs;  // in place of the model's own; both are of the main graph
    std::vector<TensorId> observed;                // in any graph
    bool timesSteps = false;     // waits for the device after each step, so that the profile's times are true
    bool leavesResults = false;  // as they were made, which saves fetching them from a device
};

/// Sees each observed tensor as it is made, in whatever layout and on whatever device; inside a loop, once for each
/// iteration.
using Observer = std::function<void(TensorId, const Tensor&)>;

struct StepProfile {
    NodeId subject;
    std::vector<NodeId> nodes;  // all that it computed
    std::string device, kernel;
    double seconds;  // in all runs; for a node with a subgraph, without the steps inside
    int64_t runs;
};

/// The values of tensors that are computed from weights alone, whichever graphs they are in.
std::vector<Tensor> evaluateConstants(Model model, const std::vector<TensorId>& tensors, const Engine& engine);

/// A model, planned for running. One thread at a time may use it.
class Session {
public:
    /// Refuses, in one message, every node that is needed and that nothing can run.
    Session(const Model& model, const Engine& engine, const SessionOptions& options = {});
    ~Session();

    /// One tensor for each input. The results are plain, and on the CPU, unless the options leave them.
    std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer = {},
                            const Progress& progress = {});
    /// Like run(), but reuses cached activations. Results are bit-identical.
    std::vector<Tensor> resume(const std::vector<Tensor>& inputs, const Reuse& reuse, const Progress& progress = {});

    /// The given model with its functions expanded, to which the profile's ids belong.
    const Model& model() const;
    std::vector<StepProfile> profile() const;
    void resetProfile();

private:
    class Executor;
    std::unique_ptr<Executor> executor_;
};

}  // namespace ql
