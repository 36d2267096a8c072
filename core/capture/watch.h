#pragma once

#include "core/quant/pipeline.h"

namespace ql {

/// A session of a quantized model that shows tensors as the source has them: under its ids, and in its types.
class WatchedSession {
public:
    /// Tensors that quantizing folded away are never shown.
    WatchedSession(const Plan& plan, const std::vector<TensorId>& tensors, const Engine& engine);

    void run(const std::vector<Tensor>& feed, const Observer& observer, const Progress& progress);

    /// The source's nodes that the device left to the CPU in the runs so far. Empty without a device.
    std::set<NodeId> nodesOnCpu() const;

    /// The time of each of the source's nodes in the runs since the last call. Empty with a device, which is not waited
    /// for.
    IdVector<NodeId, double> takeSeconds(size_t nodes);

private:
    SessionOptions watch(const Plan& plan, const std::vector<TensorId>& tensors);

    IdVector<TensorId, TensorId> originals_;  // by carrier
    std::map<TensorId, Rescale> rescaled_;
    Session session_;
    bool hasDevice_;
};

}  // namespace ql
