#include "core/engine/streaming.h"

#include "core/engine/linear.h"
#include "core/model/operators.h"
#include "core/model/summary.h"
#include "core/model/topology.h"
#include "kernels/system_limits.h"

namespace ql {

Engine Engine::forOnePass(const std::vector<Tensor>& feed) const {
    constexpr int64_t kManyTokens = 128;
    Engine engine = *this;
    engine.streamsWeights = std::ranges::any_of(feed, [](const Tensor& input) { return input.size() >= kManyTokens; });
    return engine;
}

bool packsForEachStep(const Model& model, const Engine& engine) {
    return !engine.device && engine.streamsWeights && weightBytes(model) > memoryLimit() / 8;
}

IdVector<TensorId, bool> prepareStreaming(Model& model, const Engine& engine) {
    for (const NodeId id : liveNodes(model)) {
        const TensorId stored = model[id].is("MatMul") ? matrixBeforeTranspose(model, model[id].input(1)) : TensorId();
        if (!staysUnpacked(model.weightOf(stored))) continue;
        model[id].inputs[1] = stored;
        model[id].set(kReadsTransposed, int64_t{1});
    }
    IdVector<TensorId, bool> streamed(model.values.size());
    if (engine.device || (!engine.streamsWeights && weightBytes(model) <= memoryLimit() / 2)) return streamed;
    for (const TensorId id : model.values.ids()) streamed[id] = staysUnpacked(model.weightOf(id));
    return streamed;
}

}  // namespace ql
