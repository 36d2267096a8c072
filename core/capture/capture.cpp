#include "core/capture/capture.h"

#include "core/capture/capture_file.h"
#include "core/capture/watch.h"
#include "core/model/labels.h"
#include "core/model/topology.h"
#include "core/precision/export.h"
#include "core/support/names.h"

namespace ql {
namespace {

class Recorder {
public:
    Recorder(const Lowered& lowered, const std::vector<TensorId>& tensors, const Engine& engine,
             const CaptureOptions& options)
        : options_(options), session_(lowered, tensors, engine), channelsFirst_(channelsFirstTensors(*lowered.source)) {
        result_.records.tensors.resize(lowered.source->values.size());
        for (const TensorId id : tensors) result_.records.tensors[id].isRecorded = lowered.carriers[id].valid();
        if (!options.file.empty()) writer_.emplace(options.file, lowered, tensors);
    }

    /// A feed counts whole or not at all.
    void record(const Samples& samples, size_t index, const Progress& progress) {
        const Feed feed = samples.read(index);
        const bool keeps = keepsNext();
        std::map<TensorId, TensorRecord> seen;
        uint64_t bytes = 0;
        if (writer_) writer_->beginFeed(index);
        concerning(samples.describe(index), [&] {
            session_.run(
                feed,
                [&](TensorId id, const Tensor& value) {
                    seen[id].merge(recordOf(value, channelsFirst_[id]));
                    if (!keeps) return;
                    writer_->keep(id, value);
                    bytes += value.byteSize();
                },
                progress);
        });
        for (const auto& [id, record] : seen) result_.records.tensors[id].merge(record);
        if (writer_) writer_->endFeed(samples.describe(index), feedKey(feed));
        ++result_.records.feeds;
        result_.keptFeeds += keeps ? 1 : 0;
        keptBytes_ += bytes;
    }

    Capture finish(bool isRandom, bool wasCancelled) {
        result_.records.isRandom = isRandom;
        result_.wasCancelled = wasCancelled;
        if (writer_) writer_->commit(result_.records);
        return std::move(result_);
    }

    size_t feeds() const { return result_.records.feeds; }

private:
    bool keepsNext() const {
        const size_t kept = result_.keptFeeds;
        if (!writer_ || kept < feeds()) return false;
        const uint64_t next = kept > 0 ? keptBytes_ / kept : 0;
        if (options_.keep ? kept >= *options_.keep : keptBytes_ + next > options_.keepBudget) return false;
        if (writer_->freeBytes() > 2 * next) return true;
        if (options_.keep)
            fail(ErrorKind::Io, options_.file.string(), ": the disk has no room for feed ", kept + 1,
                 ", which takes about ", byteText(next), "; keep fewer");
        return false;
    }

    const CaptureOptions& options_;
    WatchedSession session_;
    IdVector<TensorId, bool> channelsFirst_;
    std::optional<CaptureWriter> writer_;
    Capture result_;
    uint64_t keptBytes_ = 0;
};

}  // namespace

Capture capture(const Lowered& lowered, const Samples& samples, const Engine& engine, const CaptureOptions& options,
                const Progress& progress) {
    require(options.shard < options.shards && options.shard < samples.count, "shard ", options.shard, " of ",
            options.shards, " holds none of the ", countText(static_cast<int64_t>(samples.count), "feed"));
    refuseOverwritingModel(options.file, *lowered.source);
    Recorder recorder(lowered, options.tensors ? *options.tensors : activationsOf(*lowered.source), engine, options);
    const size_t total = (samples.count - options.shard - 1) / options.shards + 1;
    try {
        while (recorder.feeds() < total) {
            progress.report("Running", recorder.feeds(), total);
            recorder.record(samples, options.shard + recorder.feeds() * options.shards, progress);
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Cancelled || recorder.feeds() == 0) throw;
    }
    return recorder.finish(samples.isRandom, recorder.feeds() < total);
}

Records calibrate(const ModelPtr& source, const Recipe& recipe, const Samples& samples, const Engine& engine,
                  const Progress& progress) {
    Capture made = capture(lower(source, {}, nullptr, engine), samples, engine,
                           {.tensors = tensorsToCalibrate(*source, recipe)}, progress);
    progress.stopIfCancelled();
    return std::move(made.records);
}

std::vector<TensorId> activationsOf(const Model& model, std::string_view glob) {
    IdVector<TensorId, bool> skipped = constantTensors(model);
    for (const TensorId id : model.outputs()) skipped[id] = false;
    const auto labels = tensorLabels(model);
    std::vector<TensorId> tensors;
    for (const TensorId id : model.values.ids()) {
        const DType type = model.typeOf(id);
        if (!skipped[id] && (isNumeric(type) || type == DType::Undefined) &&
            (globMatches(glob, labels[id]) || globMatches(glob, model[id].name)))
            tensors.push_back(id);
    }
    return tensors;
}

}  // namespace ql
