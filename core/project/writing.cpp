#include "core/capture/merge.h"
#include "core/deploy/range_files.h"
#include "core/project/feed_folder.h"
#include "core/project/project.h"
#include "core/quant/emit/export.h"
#include "core/samples/feed_queue.h"
#include "kernels/timing.h"

namespace ql {
namespace {

void checkOutputsDiffer(const std::vector<Path>& outputs) {
    std::set<Path> seen;
    for (const Path& path : outputs)
        require(seen.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path))).second,
                "{}: two outputs have this name", path);
}

}  // namespace

void Project::checkOutput(const Path& output, OutputType type) const {
    if (model) refuseOverwritingModel(output, *model);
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

Exported Project::exportTo(const Path& path, const ExportOptions& options, const Progress& progress) {
    require(hasWeights, "a capture holds no weights to export; open the model first, and then the capture");
    std::vector<Path> outputs{path, options.ranges, options.cache};
    outputs.erase(std::remove(outputs.begin() + 1, outputs.end(), Path()), outputs.end());
    for (const Path& output : outputs) checkOutput(output);
    checkOutputsDiffer(outputs);
    // The files of ranges list every tensor, and a conversion to 16 bits is calibrated on them all.
    if (outputs.size() > 1) calibrate({Precision::Fp16}, false, progress);

    // The user's metric is loaded first, so that a fault in it shows before the long work.
    if (options.measures || (testSet && options.tests)) userMetric(progress);
    Exported result{plan(progress), path};
    const Plan& made = result.planned.plan;
    result.findings = findingsOf(made, records());
    if (options.measures && samples) {
        Project withoutTestSet = *this;
        withoutTestSet.testSet = nullptr;
        if (testSet) withoutTestSet.recipe.task.userMetric.clear();  // it judges the test set
        result.onSamples = withoutTestSet.evaluate(made, progress);
    }
    if (testSet && options.tests) result.onTestSet = evaluate(made, progress);
    const std::string cache = options.cache.empty() ? "" : tensorRtCache(made, *planner());
    if (!options.cache.empty() && !made.toSource.empty())
        progress.warn(
            "the calibration cache is for the FP32 model, so it has one range for each tensor that the export smooths");
    result.check = exportAndCheck(made, path, *planner(),
                                  {samples.get(), records() != nullptr ? run->file : Path(), inputSizes()}, progress);
    if (!options.ranges.empty()) writeFile(options.ranges, rangesJson(made, *records()));
    if (!options.cache.empty()) writeFile(options.cache, cache);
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
