#pragma once

#include "core/quant/pipeline.h"

namespace ql {

/// Runs a plan's quantized model, and reports its tensors in terms of the source model. The observer receives the
/// source's tensor ids. Values that the quantizer converted or rescaled are brought back to float32 and to the source's
/// scale, with their rounding error intact.
class WatchedSession {
public:
    /// `tensors` lists the source's tensors to observe. Those that quantizing folded away are never reported.
    WatchedSession(const Plan& plan, const std::vector<TensorId>& tensors, const Engine& engine);

    void run(const std::vector<Tensor>& feed, const Observer& observer, const Progress& progress);

    /// Returns the source's nodes that the device has left to the CPU in the runs so far. Empty without a device.
    std::set<NodeId> nodesOnCpu() const;

    /// Returns the seconds spent in each source node since the last call, and resets the times. `nodes` is the number
    /// of nodes in the source. The result is empty with a device, because the session does not wait for each step
    /// there.
    IdVector<NodeId, double> takeSeconds(size_t nodes);

private:
    SessionOptions watch(const Plan& plan, const std::vector<TensorId>& tensors);

    IdVector<TensorId, TensorId> originals_;  // maps each carrier (see Plan::carriers) to its tensor in the source
    std::map<TensorId, Rescale> rescaled_;
    Session session_;
    bool hasDevice_;
};

}  // namespace ql
