// How a Document gets its samples and its test set.
#include "app/gui/document.h"
#include "app/gui/places.h"

namespace ql {

void Document::chooseSamples(const QString& source, bool thenRuns, bool asks) {
    const SampleOptions options = snapshot_.recipe.optionsFor(absolutePath(source));
    if (!asks) return openSamples(options, thenRuns);
    jobs_.start(
        Lane::Samples, "Reading the samples", [=, this, model = snapshot_.open->reader()](const Jobs::Context& job) {
            job.post([=, this, kind = kindOf(*model, options.source, job.progress)] {
                if (kind == SampleKind::Arrays) return openSamples({options.source}, thenRuns);
                emit samplesFound(
                    kind, options.source == snapshot_.recipe.data.samples ? snapshot_.recipe.sampleOptions() : options);
            });
        });
}

void Document::reviseSamples() {
    if (project_.samples) emit samplesFound(project_.samples->kind, snapshot_.recipe.sampleOptions());
}

void Document::acceptSamples(const SampleOptions& options) {
    openSamples(options, true);
    undo_.resetClean();
}

void Document::calibrateOnBoth() {
    if (!project_.samples || snapshot_.counterpart.kind != Counterpart::Kind::Samples) return;
    SampleOptions options = snapshot_.recipe.sampleOptions();
    options.moreSamples = snapshot_.counterpart.path;
    acceptSamples(options);
}

void Document::chooseLabels(const QString& path) {
    SampleOptions options = snapshot_.recipe.sampleOptions();
    std::tie(options.labels, options.labelColumn) = std::pair(absolutePath(path), "");
    openSamples(options, false, options.maxSamples == 0);  // a cap draws by the labels
}

void Document::openSamples(const SampleOptions& options, bool thenRuns, bool keepsRun) {
    start(Lane::Samples, "Reading the samples", [=, this](Project& now, const Job& job) {
        SampleOptions tentative = options;
        tentative.mayGuess = true;
        std::vector<std::string> notes;
        now.openSamples(tentative, {job.progress.cancelled, job.progress.advanced,
                                    [&](const std::string& note) { notes.push_back(note); }});
        // Nothing is calibrated on a guess: the user is asked instead.
        if (now.samples->isGuessed())
            return job.post([=, this, kind = now.samples->kind] { emit samplesFound(kind, options); });
        for (const std::string& note : notes) job.progress.warn(note);
        job.post([=, this, samples = now.samples, settled = now.recipe.sampleOptions()] {
            Recipe& recipe = snapshot_.recipe;
            if (!recipe.data.samples.empty() &&
                (recipe.data.labels != settled.labels || recipe.data.labelColumn != settled.labelColumn)) {
                experiments_.forgetAccuracy();
                if (recipe.task.userMetric.empty()) experiments_.forgetUserMetric();  // a detector's own
            }
            recipe.setSamples(settled);
            snapshot_.feeds = samples->count;
            jobs_.dispose(std::exchange(project_.samples, samples));
            jobs_.dispose(std::exchange(project_.testSet, nullptr));
            if (!keepsRun) jobs_.drop(Lane::Run);
            if (!recipe.data.testSamples.empty()) openTestSet(recipe.data.testSamples, recipe.data.testLabels);
            setRun(keepsRun ? snapshot_.run : nullptr);
            showHistory();
            if (!snapshot_.run && (thenRuns || recipe.quantizesAnything())) run();
        });
    });
}

void Document::chooseTestSet(const QString& source, const QString& labels) {
    openTestSet(absolutePath(source), absolutePath(labels));
}

void Document::openTestSet(const Path& source, const Path& labels) {
    start(Lane::TestSet, "Reading the test set", [=, this](Project& now, const Job& job) {
        now.recipe.data.testSamples = source;
        now.recipe.data.testLabels = labels;
        now.openTestSet(job.progress);
        job.post([=, this, samples = now.testSet] {
            jobs_.dispose(std::exchange(project_.testSet, samples));
            const bool isNew = std::exchange(snapshot_.recipe.data.testSamples, source) != source;
            if (std::exchange(snapshot_.recipe.data.testLabels, labels) != labels || isNew) {
                undo_.resetClean();
                experiments_.forgetUnseen();
                snapshot_.tuning = nullptr;
                showHistory();
            }
            snapshot_.evaluation = nullptr;
            requantize();
        });
    });
}

void Document::describeTask() {
    start(Lane::Task, "Reading the task", [this](Project& now, const Job& job) {
        job.post([this, settings = now.describeTask(job.progress)] { emit taskDescribed(settings); });
    });
}

void Document::setTask(const Task& task) {
    if (task == snapshot_.recipe.task) return;
    undo_.resetClean();
    snapshot_.recipe.task.measure = task.measure;
    if (task != snapshot_.recipe.task) return reload(task);
    backUp(true);
    requantize();
}

}  // namespace ql
