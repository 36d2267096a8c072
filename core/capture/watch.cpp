#include "core/capture/watch.h"

namespace ql {

WatchedSession::WatchedSession(const Plan& plan, const std::vector<TensorId>& tensors, const Engine& engine)
    : originals_(plan.model.values.size()),
      session_(plan.model, engine, watch(plan, tensors)),
      hasDevice_(engine.device != nullptr) {}

SessionOptions WatchedSession::watch(const Plan& plan, const std::vector<TensorId>& tensors) {
    SessionOptions options{.leavesResults = true};
    for (const TensorId id : tensors) {
        if (!plan.carriers[id].valid()) continue;
        originals_[plan.carriers[id]] = id;
        if (const Rescale rescale = plan.rescaleOf(id); !rescale.isIdentity()) rescaled_[id] = rescale;
        options.observed.push_back(plan.carriers[id]);
    }
    return options;
}

void WatchedSession::run(const std::vector<Tensor>& feed, const Observer& observer, const Progress& progress) {
    session_.run(
        feed,
        [&](TensorId carrier, const Tensor& value) {
            const TensorId id = originals_[carrier];
            if (!isNumeric(value.type())) return;
            const auto rescaled = rescaled_.find(id);
            observer(id, rescaled != rescaled_.end() ? rescaled->second.toSource(value)
                         : id != carrier             ? value.to(DType::Float32)
                                                     : value);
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
