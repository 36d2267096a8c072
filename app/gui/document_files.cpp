// The files that a Document writes.

#include "app/gui/document.h"
#include "core/analysis/attempts_file.h"
#include "core/project/extract.h"

namespace ql {

bool Document::saveRecipe(const QString& path) {
    try {
        project().saveRecipe(nativePath(path), *snapshot_.history);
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
    start(Lane::Save, "Saving", [=, this](Project& now, const Job& job) {
        now.checkOutput(nativePath(path));
        writeFile(nativePath(path), make());
        job.post([this, path] { emit succeeded("Saved " + path); });
    });
}

void Document::sizeCapture() {
    start(Lane::Save, {},
          [this, bare = Path(workspace_.capture()).replace_extension(".bare")](Project& now, const Job& job) {
              now.saveCapture(bare, 0, {job.progress.cancelled});
              job.post(
                  [this, least = fileSize(bare), most = fileSize(now.run->file)] { emit captureSized(least, most); });
              std::filesystem::remove(bare);
          });
}

void Document::saveCapture(const QString& path, size_t keep) {
    start(Lane::Save, "Saving the capture", [=, this](Project& now, const Job& job) {
        now.saveCapture(nativePath(path), keep, job.progress);
        job.post([this, path, bytes = fileSize(nativePath(path))] {
            emit saved(path);
            emit succeeded("Saved " + path + qt(formatted(" ({})", byteText(bytes))));
        });
    });
}

void Document::extractSelection(const QString& folder) {
    start(Lane::Export, "Cutting out", [=, this, nodes = selection_.nodes](Project& now, const Job& job) {
        const Extracted made = extract(now, Excerpt::of(*now.model, nodes), nativePath(folder), job.progress);
        job.post([this, made] {
            emit succeeded(qt(formatted(
                "Wrote {} {} into {}", countText(made.nodes, "node"),
                made.feeds > 0 ? "and their " + countText(made.feeds, "sample") : "without samples", made.folder)));
        });
    });
}

void Document::exportRanges(const QString& path) {
    start(Lane::Export, "Saving", [=, this](Project& now, const Job& job) {
        now.exportRanges(nativePath(path), job.progress);
        job.post([this, path] { emit succeeded("Saved " + path); });
    });
}

void Document::exportModel(const QString& path, const std::optional<RuntimeChoice>& runtime) {
    start(Lane::Export, "Exporting", [=, this](Project& now, const Job& job) {
        const bool wasCalibrated = now.records() != nullptr;
        std::vector<std::string> notes;
        const auto result = std::make_shared<const Exported>(now.exportTo(
            nativePath(path), {},
            {job.progress.cancelled, job.progress.advanced, [&](const std::string& note) { notes.push_back(note); }}));
        const Plan& plan = result->planned.plan;
        // The Findings panel lacks what only the export's own calibration has shown.
        for (const Finding& finding : result->findings)
            if (!wasCalibrated && finding.isAvoided) notes.push_back(finding.sentence);
        for (const Exported& part : result->otherPart)
            for (const std::vector<Problem>* problems : {&part.planned.plan.problems, &part.check.problems})
                for (const Problem& problem : *problems) notes.push_back("In the other part: " + problem.sentence);
        for (const std::vector<Problem>* problems : {&plan.problems, &result->check.problems})
            for (const Problem& problem : *problems) notes.push_back(problem.sentence);
        notes.insert(notes.begin(),
                     formatted("Exported {} ({}, opset {}){}", result->file, byteText(result->bytes()),
                               plan.model.opset(), result->isFit() ? "" : ", but it is not fit to deploy"));
        job.post([this, result, message = qt(joinText(notes, "\nNote: "))] {
            result->isFit() ? emit succeeded(message) : emit warned(message);
            emit exported(*result);
        });
        if (runtime && now.samples)
            job.post([=, this, attempt = now.attemptOf(plan)] { verify(path, *runtime, now, attempt); });
    });
}

void Document::verify(const QString& path, const RuntimeChoice& runtime, const Project& exporter,
                      const Attempt& attempt) {
    startFirst(Lane::Verify, "Verifying", [=, this](Project& /*now*/, const Job& job) {
        job.post([=, this, result = exporter.verify(nativePath(path), runtime, job.progress)] {
            if (exporter.model == project_.model && !result.isOfPair) {
                snapshot_.exportTimes = std::make_shared<const ExportTimes>(
                    ExportTimes{fileNameOf(nativePath(path)), result.runtime, result.times});
                Attempt timed = attempt;
                timed.timing = {result.runtime, result.milliseconds, result.sourceMilliseconds};
                timed.bytes = result.bytes;
                if (exporter.recipe.makesSameChoices(snapshot_.recipe))
                    snapshot_.timing = std::make_shared<const Timing>(*timed.timing);
                experiments_.record(timed, snapshot_.recipe);
                showHistory();
            }
            emit verified(path, result, exporter.recipe);
        });
    });
}

}  // namespace ql
