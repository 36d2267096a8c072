#include "core/capture/watch.h"

namespace ql {

WatchedSession::WatchedSession(const Lowered& lowered, const std::vector<TensorId>& tensors, const Engine& engine)
    : originals_(lowered.model.values.size()),
      session_(lowered.model, engine, watch(lowered, tensors)),
      hasDevice_(engine.device != nullptr) {}

SessionOptions WatchedSession::watch(const Lowered& lowered, const std::vector<TensorId>& tensors) {
    SessionOptions options;
    for (const TensorId id : tensors) {
        if (!lowered.carriers[id].valid()) continue;
        originals_[lowered.carriers[id]] = id;
        options.observed.push_back(lowered.carriers[id]);
    }
    return options;
}

std::vector<Tensor> WatchedSession::run(const std::vector<Tensor>& feed, const Observer& observer,
                                        const Progress& progress) {
    return session_.run(
        feed,
        [&](TensorId carrier, const Tensor& value) {
            const TensorId id = originals_[carrier];
            if (isNumeric(value.type())) observer(id, id != carrier ? value.to(DType::Float32) : value);
        },
        progress);
}

IdVector<NodeId, double> WatchedSession::takeSeconds(size_t nodes) {
    if (hasDevice_) return {};
    IdVector<NodeId, double> seconds(nodes);
    for (const StepProfile& step : session_.profile())
        if (const NodeId id = session_.model().originOf(step.subject); seconds.has(id)) seconds[id] += step.seconds;
    session_.resetProfile();
    return seconds;
}

std::set<NodeId> WatchedSession::nodesOnCpu() const {
    std::set<NodeId> nodes;
    if (!hasDevice_) return nodes;
    for (const StepProfile& step : session_.profile())
        if (step.device == "cpu" && !session_.model()[step.subject].origin.valid()) nodes.insert(step.subject);
    return nodes;
}

}  // namespace ql
