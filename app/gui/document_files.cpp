// The files that a Document writes.

#include "app/gui/document.h"
#include "core/analysis/attempts_file.h"
#include "core/analysis/checked_export.h"
#include "core/capture/made_up_samples.h"
#include "core/capture/merge.h"
#include "core/deploy/range_files.h"
#include "core/quant/emit/export.h"

namespace ql {
namespace {

void refuseOverwritingInputs(const Path& path, const Snapshot& now, const Samples* samples) {
    refuseOverwritingModel(path, now.model());
    if (now.run) refuseOverwriting(path, now.run->file);
    for (const std::string& input : {now.recipe.testSamples, now.recipe.testLabels}) refuseOverwriting(path, input);
    if (samples != nullptr) samples->refuseOverwritingWith(path);
}

}  // namespace

bool Document::saveRecipe(const QString& path) {
    try {
        refuseOverwritingInputs(nativePath(path), snapshot_, samples_.get());
        ql::saveRecipe(snapshot_.recipe, *snapshot_.history, nativePath(path));
    } catch (const std::exception& error) {
        emit failed(qt(error.what()));
        return false;
    }
    recipePath_ = path;
    undo_.setClean();
    emit saved(path);
    emit succeeded("Saved " + path);
    return true;
}

void Document::backUp(bool isUnsaved) {
    jobs_.start(Lane::Backup, {},
                [isUnsaved, path = workspace_.backup(), recipe = snapshot_.recipe,
                 history = snapshot_.history](const Jobs::Context&) {
                    concerning("the recipe is not safe from a crash", [&] {
                        isUnsaved ? ql::saveRecipe(recipe, *history, path) : void(std::filesystem::remove(path));
                    });
                });
}

void Document::saveFile(const QString& path, const std::function<std::string()>& make) {
    jobs_.start(Lane::Save, "Saving",
                [this, path, make, now = snapshot_, samples = samples_](const Jobs::Context& job) {
                    refuseOverwritingInputs(nativePath(path), now, samples.get());
                    writeFile(nativePath(path), make());
                    job.post([this, path] { emit succeeded("Saved " + path); });
                });
}

void Document::sizeCapture() {
    jobs_.start(
        Lane::Save, {},
        [this, run = snapshot_.run,
         bare = Path(workspace_.capture()).replace_extension(".bare")](const Jobs::Context& job) {
            mergeCaptures({run->file}, bare, {job.progress.cancelled}, 0);
            job.post([this, least = fileSize(bare), most = fileSize(run->file)] { emit captureSized(least, most); });
            std::filesystem::remove(bare);
        });
}

void Document::saveCapture(const QString& path, size_t keep) {
    jobs_.start(Lane::Save, "Saving the capture",
                [this, path, keep, now = snapshot_, samples = samples_](const Jobs::Context& job) {
                    refuseOverwritingInputs(nativePath(path), now, samples.get());
                    keep >= now.run->keptFeeds.size()
                        ? copyFile(now.run->file, nativePath(path))
                        : void(mergeCaptures({now.run->file}, nativePath(path),
                                             {job.progress.cancelled, job.progress.advanced}, keep));
                    job.post([this, path, bytes = fileSize(nativePath(path))] {
                        emit saved(path);
                        emit succeeded("Saved " + path + qt(formatted(" ({})", byteText(bytes))));
                    });
                });
}

void Document::exportRanges(const QString& path) {
    saveFile(path, [this, now = snapshot_, isJson = extensionOf(nativePath(path)) == ".json"] {
        require(now.records() != nullptr, "ranges need a run in FP32");
        const Plan plan = plannerOf(now)->plan(now.recipe);
        return isJson ? rangesJson(plan, *now.records()) : tensorRtCache(plan, *now.run->planner);
    });
}

void Document::exportModel(const QString& path, const std::optional<RuntimeChoice>& runtime) {
    const auto check = [this, path, runtime, now = snapshot_, samples = samples_, test = testSet_](
                           Attempt attempt, const Jobs::Context& job) {
        const Verification result = verify(now.open->model, nativePath(path), now.judging(samples.get(), test.get()),
                                           engine_, *runtime, job.progress);
        attempt.timing = {result.runtime, result.milliseconds, result.sourceMilliseconds};
        attempt.bytes = result.bytes;
        job.post([this, path, result, attempt, recipe = now.recipe, open = now.open] {
            if (open == snapshot_.open) {
                snapshot_.exportTimes = std::make_shared<const ExportTimes>(
                    ExportTimes{fileNameOf(nativePath(path)), result.runtime, result.times});
                record(attempt);
            }
            emit verified(path, result, recipe);
        });
    };
    jobs_.start(Lane::Save, "Exporting", [=, this, now = snapshot_, samples = samples_](const Jobs::Context& job) {
        require(now.open->hasWeights,
                "a capture holds no weights to export; open the model first, and then the capture");
        require(now.records() != nullptr || !now.recipe.mentions(hasStaticRanges),
                "this recipe needs ranges: choose samples, and let the run finish, before you export");
        refuseOverwritingInputs(nativePath(path), now, samples.get());
        const std::shared_ptr<const Records> madeUp =
            now.records() == nullptr && now.recipe.quantizesAnything()
                ? calibrateWithoutSamples(now.open->model, now.recipe, now.recipe.dims, engine_, job.progress)
                : nullptr;
        const Records* records = madeUp ? madeUp.get() : now.records();
        const auto planner = madeUp ? std::make_shared<Planner>(now.open->model, madeUp, engine_) : plannerOf(now);
        const Plan plan = planner->plan(now.recipe, job.progress);
        std::vector<std::string> notes = plan.warnings;
        Progress noting = job.progress;
        noting.warned = [&](const std::string& note) { notes.push_back(note); };
        const CheckedExport checked = exportAndCheck(
            plan, nativePath(path), *planner,
            {samples.get(), now.records() != nullptr ? Path(now.run->file) : Path(), now.recipe.dims}, noting);
        // The window's own plan was made without these records.
        for (const Finding& finding : madeUp ? findingsOf(plan, records) : std::vector<Finding>())
            if (finding.isAvoided) notes.push_back(finding.sentence);
        for (const std::vector<Problem>* problems : {&plan.problems, &checked.problems})
            for (const Problem& problem : *problems) notes.push_back(problem.sentence);
        notes.insert(notes.begin(),
                     formatted("Exported {} ({}, opset {}){}", path.toStdString(), byteText(checked.bytes),
                               plan.model.opset(), checked.isFit ? "" : ", but it is not fit to deploy"));
        const bool verifies = runtime && samples;
        const Attempt attempt = verifies ? attemptOf(now, plan) : Attempt();
        job.post([=, this, hasFailed = !checked.isFit] {
            const QString message = qt(joinText(notes, "\nNote: "));
            hasFailed ? emit warned(message) : emit succeeded(message);
            if (verifies) startFirst(Lane::Verify, "Verifying", std::bind_front(check, attempt));
        });
    });
}

}  // namespace ql
