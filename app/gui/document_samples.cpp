// How a Document gets its samples and its test set.
#include "app/gui/document.h"
#include "app/gui/places.h"

namespace ql {
namespace {

void forgetAccuracy(History& history) {
    for (Attempt& attempt : history.attempts)
        for (std::optional<Quality>* quality : {&attempt.quality, &attempt.unseen})
            if (*quality) (*quality)->accuracy.reset();
}

}  // namespace

void Document::chooseSamples(const QString& source, bool thenRuns, bool asks) {
    const SampleOptions options = snapshot_.recipe.optionsFor(absolutePath(source));
    if (!asks) return openSamples(options, thenRuns);
    jobs_.start(
        Lane::Samples, "Reading the samples", [=, this, model = snapshot_.open->model](const Jobs::Context& job) {
            job.post([=, this, kind = kindOf(*model, options.source, job.progress)] {
                if (kind == SampleKind::Arrays) return openSamples({options.source}, thenRuns);
                emit samplesFound(
                    kind, options.source == snapshot_.recipe.samples ? snapshot_.recipe.sampleOptions() : options);
            });
        });
}

void Document::reviseSamples() {
    if (samples_) emit samplesFound(samples_->kind, snapshot_.recipe.sampleOptions());
}

void Document::acceptSamples(const SampleOptions& options) {
    openSamples(options, true);
    undo_.resetClean();
}

void Document::calibrateOnBoth() {
    if (!samples_ || snapshot_.counterpart.kind != Counterpart::Kind::Samples) return;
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
    jobs_.start(
        Lane::Samples, "Reading the samples", [=, this, model = snapshot_.open->model](const Jobs::Context& job) {
            SampleOptions tentative = options;
            tentative.mayGuess = true;
            std::vector<std::string> notes;
            const auto samples = std::make_shared<const Samples>(ql::openSamples(
                model, tentative, {job.progress.cancelled, job.progress.advanced, [&](const std::string& note) {
                                       notes.push_back(note);
                                   }}));
            // Nothing is calibrated on a guess: the user is asked instead.
            if (samples->isGuessed()) return job.post([=, this] { emit samplesFound(samples->kind, options); });
            for (const std::string& note : notes) job.progress.warn(note);
            job.post([=, this] {
                jobs_.dispose(std::exchange(samples_, samples));
                Recipe& recipe = snapshot_.recipe;
                SampleOptions kept = options;  // the settings of other kinds stay as they were
                kept.preprocessing = samples->preprocessing ? samples->preprocessing : recipe.preprocessing;
                kept.sound = samples->sound ? samples->sound : recipe.sound;
                if (samples->kind != SampleKind::Text) kept.text = recipe.text;
                const bool hasOtherLabels =
                    !recipe.samples.empty() && (recipe.labels != kept.labels || recipe.labelColumn != kept.labelColumn);
                recipe.setSamples(kept);
                if (hasOtherLabels) changeHistory(forgetAccuracy);
                snapshot_.feeds = samples->count;
                if (!undo_.isClean()) backUp(true);
                if (!keepsRun) jobs_.drop(Lane::Run);
                jobs_.dispose(std::exchange(testSet_, nullptr));
                if (!recipe.testSamples.empty()) openTestSet(recipe);
                setRun(keepsRun ? snapshot_.run : nullptr);
                if (!snapshot_.run && (thenRuns || recipe.quantizesAnything())) run();
            });
        });
}

void Document::chooseTestSet(const QString& source, const QString& labels) {
    Recipe naming = snapshot_.recipe;
    std::tie(naming.testSamples, naming.testLabels) = std::pair(absolutePath(source), absolutePath(labels));
    openTestSet(naming);
}

void Document::openTestSet(const Recipe& naming) {
    const SampleOptions options = naming.testOptions();
    jobs_.start(Lane::TestSet, "Reading the test set",
                [this, options, model = snapshot_.open->model](const Jobs::Context& job) {
                    const auto samples =
                        options.source.empty()
                            ? nullptr
                            : std::make_shared<const Samples>(ql::openSamples(model, options, job.progress));
                    job.post([=, this] {
                        jobs_.dispose(std::exchange(testSet_, samples));
                        Recipe& recipe = snapshot_.recipe;
                        const bool isNew = recipe.testSamples != options.source || recipe.testLabels != options.labels;
                        std::tie(recipe.testSamples, recipe.testLabels) = std::tie(options.source, options.labels);
                        if (isNew) markUnsaved();
                        if (isNew)
                            changeHistory([](History& history) {
                                for (Attempt& attempt : history.attempts) attempt.forgetUnseen();
                            });
                        snapshot_.evaluation = nullptr;
                        if (isNew) dropTuning();
                        requantize();
                    });
                });
}

void Document::setMeasure(Measure measure) {
    if (std::exchange(snapshot_.recipe.measure, measure) == measure) return;
    markUnsaved();
    requantize();
}

void Document::markUnsaved() {
    undo_.resetClean();
    backUp(true);
}

}  // namespace ql
