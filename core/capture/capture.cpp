#include "core/capture/capture.h"

#include <deque>

#include "core/capture/capture_writer.h"
#include "core/capture/watch.h"
#include "core/model/labels.h"
#include "core/model/topology.h"
#include "core/quant/decide/calibrated_tensors.h"
#include "core/quant/emit/export.h"
#include "core/quant/pipeline.h"
#include "core/quant/statistics/work.h"
#include "core/samples/feed_queue.h"
#include "core/support/names.h"
#include "kernels/device/device.h"
#include "kernels/parallel.h"
#include "kernels/timing.h"

namespace ql {
namespace {

/// Defers writing tensor values that are still being downloaded from a device, so that the device can go on computing.
/// Writes happen in order, and at most 256 MiB of values wait.
class PendingWrites {
public:
    void add(const Tensor& value, std::function<void()> work) {
        constexpr uint64_t kMostHeld = uint64_t{256} << 20;
        heldBytes_ += waiting_.emplace_back(std::move(work), value.byteSize() + 1).second;
        finish(value.device() != nullptr || waiting_.size() > 1 ? kMostHeld : 0);
    }

    /// Runs the oldest pending writes, until those that remain hold at most `leaving` bytes.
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
    Recorder(const Plan& plan, const std::vector<TensorId>& tensors, const Engine& engine,
             const CaptureOptions& options, const Samples& samples)
        : options_(options),
          samples_(samples),
          device_(engine.device),
          queue_(samples, engine.device, options.shards),
          nodes_(plan.source->nodes.size()),
          session_(plan, tensors, engine),
          channelsFirst_(channelsFirstTensors(*plan.source)) {
        result_.records.tensors.resize(plan.source->values.size());
        result_.records.isRandom = samples.isRandom;
        for (const TensorId id : tensors) result_.records.tensors[id].isRecorded = plan.carriers[id].valid();
        if (options.holdsOut) holdout_.tensors.resize(plan.source->values.size());
        if (options.file.empty()) return;
        const Model& source = *plan.source;
        for (const TensorId id : tensors)
            if (plan.foldedInto[id].valid()) foldedInto_[id] = source[plan.foldedInto[id]].name;
        for (const TensorId id : tensors) {
            result_.records.tensors[id].isRecorded = !foldedInto_.contains(id);
            if (source[id].graph == kMainGraph && isNumeric(source.typeOf(id)) && !foldedInto_.contains(id))
                leastFeedBytes_ +=
                    elementsOf(source, id, nullptr) * static_cast<double>(elementSize(source.typeOf(id)));
        }
        writer_.emplace(options.file, plan.source,
                        CaptureHeader{source.path, source.hash().hex(), recipeText(plan.recipe),
                                      engine.device ? engine.device->name() : "cpu", samples.isRandom});
    }

    /// Throws if the disk has no room for the feeds that the user asked to keep, out of `total`. Before the first feed,
    /// the size is estimated from the known shapes; after it, from the measured size.
    void checkDiskSpace(size_t total) const {
        if (!writer_ || !options_.keep) return;
        const size_t kept = result_.keptFeeds;
        const size_t left = std::min(*options_.keep, total) - kept;
        const double each = kept > 0 ? static_cast<double>(keptBytes_) / static_cast<double>(kept) : leastFeedBytes_;
        const double needed = std::min(each * static_cast<double>(left), 1e18);
        if (needed > static_cast<double>(writer_->freeBytes()))
            fail(ErrorKind::Io, "{}: keeping {} takes about {}, but the disk has {} free; keep fewer", options_.file,
                 countText(left, "feed"), byteText(static_cast<uint64_t>(needed)), byteText(writer_->freeBytes()));
    }

    /// Runs and records one feed. A cancelled feed must leave no trace in the records. A device accumulates statistics
    /// as it runs, so after its first feed it can be cancelled only between feeds.
    void record(size_t index, const Progress& progress) {
        const FeedQueue::Item item = queue_.take(index);
        const bool keeps = keepsNext();
        Records& records = options_.holdsOut && isHeldOut(index) ? holdout_ : result_.records;
        IdVector<TensorId, TensorRecord> seen(result_.records.tensors.size());
        uint64_t bytes = 0;
        PendingWrites pending;
        const auto observe = [&](TensorId id, const Tensor& value) {
            addToRecord(value.device() != nullptr ? records.tensors[id] : seen[id], value, channelsFirst_[id],
                        accumulator_);
            if (!keeps) return;
            pending.add(value, [&, id, copy = startDownload(value)] { writer_->keep(id, copy()); });
            bytes += value.byteSize();
        };
        if (writer_) writer_->beginFeed({index, samples_.describe(index), feedKey(item.feed).hex()});
        const Progress unstoppable{.warned = progress.warned};
        const Stopwatch watch;
        concerning(samples_.describe(index),
                   [&] { session_.run(item.placed(), observe, device_ && feeds() > 0 ? unstoppable : progress); });
        accumulator_.endFeed();
        pending.finish();
        if (device_) device_->synchronize();
        parallelForBalanced(std::ssize(seen), 4, [&](int64_t first, int64_t last) {
            for (TensorId id{static_cast<int32_t>(first)}; id.index < last; ++id.index)
                records.tensors[id].merge(std::move(seen[id]));
        });
        result_.milliseconds.push_back(watch.milliseconds());
        if (writer_) writer_->endFeed();
        ++records.feeds;
        result_.keptFeeds += keeps ? 1 : 0;
        keptBytes_ += bytes;
        // Take the first feed's times separately, since they include packing the weights. finish() replaces them if
        // more feeds follow.
        if (feeds() == 1) result_.nodeMilliseconds = session_.takeSeconds(nodes_);
    }

    Capture finish(bool wasCancelled) {
        accumulator_.collect();
        if (feeds() > 1) result_.nodeMilliseconds = session_.takeSeconds(nodes_);
        for (double& time : result_.nodeMilliseconds)
            time *= 1e3 / static_cast<double>(std::max<size_t>(feeds() - 1, 1));
        if (holdout_.feeds > 0) {
            result_.withoutHoldout = result_.records;
            result_.records.merge(holdout_);
        }
        result_.wasCancelled = wasCancelled;
        result_.onCpu = session_.nodesOnCpu();
        if (writer_) result_.file = writer_->commit(result_.records, foldedInto_, wasCancelled && !options_.isScratch);
        return std::move(result_);
    }

    size_t feeds() const { return result_.records.feeds + holdout_.feeds; }

private:
    bool keepsNext() const {
        const size_t kept = result_.keptFeeds;
        if (!writer_ || kept < feeds()) return false;
        const uint64_t next = kept > 0 ? keptBytes_ / kept : 0;
        if (options_.keep) return kept < *options_.keep;
        const uint64_t room = writer_->freeBytes() / 2;
        return keptBytes_ + next <= options_.keepBudget && next < room && leastFeedBytes_ < static_cast<double>(room);
    }

    const CaptureOptions& options_;
    const Samples& samples_;
    std::shared_ptr<Device> device_;
    FeedQueue queue_;
    Accumulator accumulator_;
    size_t nodes_;
    WatchedSession session_;
    IdVector<TensorId, bool> channelsFirst_;
    std::optional<CaptureWriter> writer_;
    Capture result_;
    Records holdout_;
    std::map<TensorId, std::string> foldedInto_;
    uint64_t keptBytes_ = 0;
    double leastFeedBytes_ = 0;
};

}  // namespace

Capture capture(const Plan& plan, const Samples& samples, const Engine& engine, const CaptureOptions& options,
                const Progress& progress) {
    require(options.shard < options.shards && options.shard < samples.count, "shard {} of {} holds none of the {}",
            options.shard, options.shards, countText(samples.count, "feed"));
    refuseOverwritingModel(options.file, *plan.source);
    Recorder recorder(plan, options.tensors ? *options.tensors : activationsOf(*plan.source), engine, options, samples);
    const size_t total = (samples.count - options.shard - 1) / options.shards + 1;
    try {
        while (recorder.feeds() < total) {
            progress.report("Running", recorder.feeds(), total);
            if (recorder.feeds() < 2) recorder.checkDiskSpace(total);
            recorder.record(options.shard + recorder.feeds() * options.shards, progress);
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Cancelled || recorder.feeds() == 0) throw;
    }
    Capture made = recorder.finish(recorder.feeds() < total);
    if (options.shards == 1) made.records.samples = std::make_shared<const Samples>(samples.first(made.records.feeds));
    if (options.shards == 1 && made.withoutHoldout)
        made.withoutHoldout->samples = std::make_shared<const Samples>(made.records.samples->withoutHoldout());
    return made;
}

Capture calibrationRun(const ModelPtr& source, const Recipe& recipe, const Samples& samples, bool holdsOut,
                       const Engine& engine, const Progress& progress) {
    Capture made = capture(unquantizedPlan(source), samples, engine.forOnePass(samples.read(0)),
                           {.tensors = tensorsToCalibrate(*source, recipe), .holdsOut = holdsOut}, progress);
    progress.stopIfCancelled();
    return made;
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
