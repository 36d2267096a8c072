#include "core/capture/merge.h"
#include "core/deploy/range_files.h"
#include "core/project/feed_folder.h"
#include "core/project/project.h"
#include "core/quant/emit/export.h"
#include "core/samples/feed_queue.h"
#include "kernels/timing.h"

namespace ql {

void Project::checkOutput(const Path& output, OutputType type) const {
    if (model) refuseOverwritingModel(output, *model);
    if (parts) refuseOverwritingModel(output, *(*parts)[otherThan(recipe.data.part)]);
    refuseOverwritingFilesOf(recipe, output);
    for (const Path& input : {recipeFile, rangesFile, preprocessorFile, run ? run->file : Path()})
        refuseOverwriting(output, input);
    for (const std::shared_ptr<const Samples>& set : {samples, testSet})
        if (set) set->refuseOverwritingWith(output);
    concerning(output, [&] { StagedOutput{output, type}; });
}

FeedsWritten Project::writeFeeds(const Path& folder, const Progress& progress) const {
    checkOutput(folder, OutputType::Folder);
    FeedFolder files(folder);
    FeedsWritten written{folder, samples->count};
    for (size_t index = 0; index < samples->count; ++index) {
        progress.report("Writing", index, samples->count);
        files.add(*model, model->inputs(), samples->read(index));
        std::ranges::copy(samples->labelsAt(index).classes, std::back_inserter(written.labels));
    }
    files.commit();
    return written;
}

OutputsWritten Project::writeOutputs(const Path& folder, bool profiles, const Progress& progress) {
    checkOutput(folder, OutputType::Folder);
    FeedFolder files(folder);
    OutputsWritten written{plan(progress), folder};
    Session session(written.planned.plan.model, engine, {.timesSteps = profiles});
    FeedQueue feeds(*samples, engine.device);
    for (size_t index = 0; index < samples->count; ++index) {
        progress.report("Running", index, samples->count);
        const FeedQueue::Item item = feeds.take(index);
        if (index == 1) session.resetProfile();  // the first feed also packs the weights
        const Stopwatch watch;
        const std::vector<Tensor> outputs =
            concerning(samples->describe(index), [&] { return session.run(item.placed(), {}, progress); });
        written.milliseconds.push_back(watch.milliseconds());
        files.add(*model, model->outputs(), outputs);
    }
    files.commit();
    if (!profiles) return written;
    written.profile = session.profile();
    written.profiled = session.model();
    return written;
}

Captured Project::captureTo(const CaptureOptions& options, const Progress& progress) {
    checkOutput(options.file);
    Captured result{plan(progress)};
    const Capture& made = result.capture = capture(result.planned.plan, *samples, engine, options, progress);
    if (made.wasCancelled)
        fail(ErrorKind::Cancelled, "cancelled; {} holds the {} that were done{}", made.file,
             countText(made.records.feeds, "feed"),
             made.file != options.file ? formatted(", and {} is unchanged", options.file) : "");
    result.tensors = options.tensors ? options.tensors->size() : activationsOf(*model).size();
    result.bytes = fileSize(made.file);
    return result;
}

void Project::exportRanges(const Path& path, const Progress& progress) {
    checkOutput(path);
    require(records() != nullptr, "ranges need a run in FP32");
    const Plan made = planQuietly(progress);
    writeFile(path, extensionOf(path) == ".json" ? rangesJson(made, *records()) : tensorRtCache(made, *planner()));
}

void Project::saveCapture(const Path& path, size_t keep, const Progress& progress) const {
    checkOutput(path);
    if (keep >= run->keptFeeds.size()) return copyFile(run->file, path);
    mergeCaptures({run->file}, path, {progress.cancelled, progress.advanced}, keep);
}

}  // namespace ql
