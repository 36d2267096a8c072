#include "core/capture/capture.h"

#include <chrono>
#include <deque>

#include "core/capture/capture_file.h"
#include "core/capture/watch.h"
#include "core/model/labels.h"
#include "core/model/topology.h"
#include "core/precision/export.h"
#include "core/support/names.h"
#include "kernels/device/device.h"

namespace ql {
namespace {

/// Work on observed tensors that waits, so that a device can go on computing meanwhile.
class Backlog {
public:
    void add(const Tensor& value, std::function<void()> work, bool holdsValue) {
        constexpr uint64_t kMostHeld = uint64_t{256} << 20;
        constexpr uint64_t kHistogramBytes = kBinKeys * sizeof(uint32_t);
        heldBytes_ +=
            waiting_.emplace_back(std::move(work), kHistogramBytes + (holdsValue ? value.byteSize() : 0)).second;
        finish(value.device() != nullptr || waiting_.size() > 1 ? kMostHeld : 0);
    }

    /// Does the oldest work, until the rest holds no more than so many bytes.
    void finish(uint64_t leaving = 0) {
        for (; heldBytes_ > leaving; waiting_.pop_front()) {
            waiting_.front().first();
            heldBytes_ -= waiting_.front().second;
        }
    }

private:
    std::deque<std::pair<std::function<void()>, uint64_t>> waiting_;
    uint64_t heldBytes_ = 0;
};

class Recorder {
public:
    Recorder(const Lowered& lowered, const std::vector<TensorId>& tensors, const Engine& engine,
             const CaptureOptions& options)
        : options_(options), session_(lowered, tensors, engine), channelsFirst_(channelsFirstTensors(*lowered.source)) {
        result_.records.tensors.resize(lowered.source->values.size());
        for (const TensorId id : tensors) result_.records.tensors[id].isRecorded = lowered.carriers[id].valid();
        if (!options.file.empty())
            writer_.emplace(options.file, lowered, tensors, engine.device ? engine.device->name() : "cpu");
    }

    /// A feed counts whole or not at all.
    void record(const Samples& samples, size_t index, const Progress& progress) {
        const Feed feed = samples.read(index);
        const bool keeps = keepsNext();
        std::map<TensorId, TensorRecord> seen;
        uint64_t bytes = 0;
        const auto start = std::chrono::steady_clock::now();
        Backlog backlog;
        const auto observe = [&](TensorId id, const Tensor& value) {
            backlog.add(
                value,
                [&, id, record = startRecord(value, channelsFirst_[id]),
                 copy = keeps ? startDownload(value) : nullptr] {
                    seen[id].merge(record());
                    if (copy) writer_->keep(id, copy());
                },
                keeps);
            bytes += keeps ? value.byteSize() : 0;
        };
        if (writer_) writer_->beginFeed(index);
        concerning(samples.describe(index), [&] { session_.run(feed, observe, progress); });
        backlog.finish();
        for (const auto& [id, record] : seen) result_.records.tensors[id].merge(record);
        result_.milliseconds.push_back(
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
        if (writer_) writer_->endFeed(samples.describe(index), feedKey(feed));
        ++result_.records.feeds;
        result_.keptFeeds += keeps ? 1 : 0;
        keptBytes_ += bytes;
    }

    Capture finish(bool isRandom, bool wasCancelled) {
        result_.records.isRandom = isRandom;
        result_.wasCancelled = wasCancelled;
        result_.onCpu = session_.nodesOnCpu();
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
