#include "core/analysis/preview.h"

#include <deque>

#include "core/capture/watch.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

void compareOutputs(const std::vector<Tensor>& expected, const std::vector<Tensor>& got, Preview& result) {
    for (size_t i = 0; i < expected.size(); ++i)
        if (isFloat(expected[i].type())) result.outputs[i].add(expected[i], got[i]);
    if (expected.size() != 1 || !isFloat(expected[0].type()) || expected[0].rank() != 2 || expected[0].dim(1) < 2 ||
        got[0].shape() != expected[0].shape())
        return;
    const Shape wanted = rankAlong(expected[0], 1, 1, true).values<int64_t>();
    const Shape chosen = rankAlong(got[0], 1, 1, true).values<int64_t>();
    result.rows += wanted.size();
    for (size_t row = 0; row < wanted.size(); ++row) result.agreeing += wanted[row] == chosen[row] ? 1 : 0;
}

}  // namespace

std::optional<size_t> Preview::worstOutput() const {
    std::optional<size_t> worst;
    for (size_t i = 0; i < outputs.size(); ++i)
        if (outputs[i].count > 0 && (!worst || outputs[i].sqnr() < outputs[*worst].sqnr())) worst = i;
    return worst;
}

std::optional<double> Preview::outputSqnr() const {
    const std::optional<size_t> worst = worstOutput();
    return worst ? std::optional(outputs[*worst].sqnr()) : std::nullopt;
}

std::optional<double> Preview::agreement() const {
    return rows > 0 ? std::optional(static_cast<double>(agreeing) / static_cast<double>(rows)) : std::nullopt;
}

Preview preview(const Lowered& lowered, const Samples& samples, const Engine& engine, const PreviewOptions& options,
                const Progress& progress) {
    const Model& source = *lowered.source;
    std::vector<TensorId> tensors = options.watched;
    std::erase_if(tensors, [&](TensorId id) { return !lowered.carriers[id].valid(); });
    const Engine baselineEngine{engine.allowFallback, engine.store, options.isBaselineOnCpu ? nullptr : engine.device};
    WatchedSession baseline(lower(lowered.source, {}, nullptr, engine), tensors, baselineEngine);
    WatchedSession variant(lowered, tensors, engine);
    const IdVector<TensorId, bool> channelsFirst = channelsFirstTensors(source);
    Preview result{.outputs = std::vector<Difference>(source.outputs().size())};
    result.records.tensors.resize(source.values.size());
    result.accumulated.resize(source.values.size());
    for (size_t index = 0; index < samples.count; ++index) {
        progress.report("Measuring", index, samples.count);
        const Feed feed = samples.read(index);
        std::map<TensorId, std::deque<Tensor>> references;  // of this feed alone; one for each iteration
        const auto hold = [&](TensorId id, const Tensor& value) { references[id].push_back(value); };
        const auto compare = [&](TensorId id, const Tensor& value) {
            result.records.tensors[id].merge(recordOf(value, channelsFirst[id]));
            if (std::deque<Tensor>& waiting = references[id]; !waiting.empty()) {
                result.accumulated[id].add(waiting.front(), value);
                waiting.pop_front();
            }
        };
        concerning(samples.describe(index), [&] {
            const std::vector<Tensor> expected = baseline.run(feed, hold, progress);
            compareOutputs(expected, variant.run(feed, compare, progress), result);
        });
        result.feeds = result.records.feeds = index + 1;
        if (options.partial) options.partial(result);
    }
    return result;
}

}  // namespace ql
