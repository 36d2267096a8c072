#include "core/engine/resumption.h"

namespace ql {

Resumption::Resumption(const GraphPlan& plan, const StepKeys& keys, const Key& feed, const CacheOptions& caching)
    : plan_(plan), keys_(keys), feed_(feed), caching_(caching), mustRun_(plan.steps.size()) {
    IdVector<TensorId, bool> needed(keys.size());
    const auto need = [&](const std::vector<TensorId>& tensors) {
        for (const TensorId id : tensors)
            if (id.valid()) needed[id] = true;
    };
    need(plan.outputs);
    for (size_t i = plan.steps.size(); i-- > 0;) {
        const Step& step = plan.steps[i];
        for (const TensorId id : step.outputs) {
            if (!id.valid() || !needed[id]) continue;
            if (keys[id]) found_[id] = caching.cache->find(feed.with(*keys[id]));
            mustRun_[i] = mustRun_[i] || !found_[id].valid();
        }
        if (!mustRun_[i]) continue;
        need(step.inputs);
        need(step.captures);
    }
}

bool Resumption::restore(size_t step, Frame& frame) const {
    if (mustRun_[step]) return false;
    for (const TensorId id : plan_.steps[step].outputs)
        if (const auto found = found_.find(id); found != found_.end()) frame[id] = found->second;
    for (const auto* unused : {&plan_.steps[step].lastInputs, &plan_.steps[step].dead})
        for (const TensorId id : *unused) frame[id] = {};
    return true;
}

void Resumption::keep(size_t step, const Frame& frame) const {
    for (const TensorId id : plan_.steps[step].outputs) {
        if (!id.valid() || !keys_[id]) continue;
        const Key key = feed_.with(*keys_[id]);
        if (caching_.vocabulary > 0 && frame[id].rank() > 1 && frame[id].dim(-1) == caching_.vocabulary) {
            if (latest_.second.valid()) caching_.cache->keep(latest_.first, latest_.second);
            continue;
        }
        if (caching_.vocabulary > 0) latest_ = {key, frame[id]};
        if (caching_.keepsInner || std::ranges::count(plan_.outputs, id) > 0) caching_.cache->keep(key, frame[id]);
    }
}

}  // namespace ql
