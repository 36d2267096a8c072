#pragma once

#include "core/engine/activation_cache.h"
#include "core/engine/weight_store.h"
#include "core/model/model.h"
#include "core/support/progress.h"

namespace ql {

/// The settings and resources that all sessions of a program share.
struct Engine {
    bool allowFallback = true;  // lets ONNX Runtime run the nodes that have no native kernel
    std::shared_ptr<WeightStore> store = std::make_shared<WeightStore>();
    std::shared_ptr<Device> device;  // null for the CPU, which also runs what the device cannot
    /// Reads droppable weights (see Weight) again for each step instead of keeping them in memory. That also happens
    /// without this flag if the model's weights exceed half of the memory limit. A session with a device never streams.
    bool streamsWeights = false;

    /// Returns a copy of the engine for a single pass over feeds like `feed`. The copy streams weights, unless the feed
    /// is so small that reading the weights would take longer than computing.
    Engine forOnePass(const std::vector<Tensor>& feed) const;
};

struct SessionOptions {
    /// Tensors of the main graph to feed in place of the model's inputs. The nodes that produce them do not run.
    std::optional<std::vector<TensorId>> inputs;
    /// Tensors of the main graph to return in place of the model's outputs.
    std::optional<std::vector<TensorId>> outputs;
    /// The tensors to pass to the observer. They may be in any graph.
    std::vector<TensorId> observed;
    bool timesSteps = false;     // waits for the device after each step, so that the profile's times are true
    bool leavesResults = false;  // returns results in whatever layout and on whatever device they were made
};

/// A callback that receives each observed tensor as soon as it is computed, in whatever layout and on whatever device
/// it has. For a tensor inside a loop, it is called once for each iteration.
using Observer = std::function<void(TensorId, const Tensor&)>;

struct StepProfile {
    NodeId subject;
    std::vector<NodeId> nodes;  // every node that the step computes
    std::string device, kernel;
    double seconds;  // summed over all runs; for a node with a subgraph, excludes the steps inside
    int64_t runs;
};

/// Computes tensors that depend on weights alone. They may be in any of the model's graphs.
std::vector<Tensor> evaluateConstants(Model model, const std::vector<TensorId>& tensors, const Engine& engine);

/// A model that has been planned and is ready to run. Only one thread at a time may use a session.
class Session {
public:
    /// Plans the model. If some needed nodes can run neither natively nor in ONNX Runtime, throws one error that lists
    /// them all.
    Session(const Model& model, const Engine& engine, const SessionOptions& options = {});
    ~Session();

    /// Runs the model on one tensor for each input. The results are on the CPU and in the plain layout, unless
    /// SessionOptions::leavesResults is set.
    std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer = {},
                            const Progress& progress = {});
    /// Like run(), but skips the steps whose results are cached. The results are bit-identical to those of run().
    std::vector<Tensor> resume(const std::vector<Tensor>& inputs, const CacheOptions& caching,
                               const Progress& progress = {});

    /// The session's copy of the model, with its functions inlined. The ids in profile() refer to this copy.
    const Model& model() const;
    std::vector<StepProfile> profile() const;
    void resetProfile();

private:
    class Executor;
    std::unique_ptr<Executor> executor_;
};

}  // namespace ql
