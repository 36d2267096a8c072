#include "app/gui/document.h"
#include <QFileInfo>
#include "app/gui/places.h"
#include "core/engine/devices.h"
#include "core/project/sizes.h"
#include "core/support/code_reference.h"

namespace ql {

Document::Document() {
    project_.python = nativePath(chosenPython()).string();
    connect(&undo_, &QUndoStack::cleanChanged, this, [this](bool isClean) {
        if (isClean) backUp(false);
    });
    connect(&jobs_, &Jobs::ended, this, [this](Lane lane) {
        if (lane == Lane::Run && !jobs_.isBusy(lane) && std::exchange(snapshot_.isRunning, false)) emit changed();
    });
    connect(&jobs_, &Jobs::warned, this, &Document::warned);
    connect(&jobs_, &Jobs::failed, this, &Document::failed);
}

Document::~Document() { undo_.disconnect(); }  // it signals as it clears itself

Project Document::project() const {
    Project now = project_;
    now.recipe = snapshot_.recipe;
    now.run = snapshot_.run;
    return now;
}

void Document::outdate(Input input) {
    static const std::map<Input, std::vector<Lane>> kDependants{
        {Input::Model, {Lane::Samples, Lane::TestSet, Lane::Values, Lane::Task, Lane::Sizes}},
        {Input::Device, {Lane::Run}},
        {Input::Run, {Lane::Search, Lane::BySample}},
        {Input::Recipe,
         {Lane::Recover, Lane::Score, Lane::Test, Lane::Compare, Lane::Holdout, Lane::Remedies, Lane::Generate,
          Lane::Speed, Lane::Estimate}}};
    for (auto entry = kDependants.find(input); entry != kDependants.end(); ++entry)
        for (const Lane lane : entry->second) jobs_.drop(lane);
    if (input != Input::Recipe) jobs_.dispose(project_.forgetActivations());
}

void Document::start(Lane lane, const QString& title, const Work& work) {
    jobs_.start(lane, title, [work, now = project()](const Job& job) mutable { work(now, job); });
}

void Document::open(const QString& path, const QString& samples, const QString& labels, const PythonCode& asked) {
    const auto read = [file = absolutePath(path), known = snapshot_.open](const Project& now,
                                                                          const Progress& progress) {
        return openFile(file, now, known, progress);
    };
    if (!asked.python.isEmpty()) project_.python = nativePath(asked.python).string();
    load(path, false, read, [=, this](const Opened& opened) {
        SampleOptions options =
            samples.isEmpty() ? opened.recipe.sampleOptions() : opened.recipe.optionsFor(absolutePath(samples));
        if (!samples.isEmpty()) options.labels = absolutePath(labels);
        if (!samples.isEmpty()) options.maxSamples = opened.recipe.data.maxSamples;
        PythonCode typed = asked;
        if (!samples.isEmpty() && isScriptReference(options.source)) typed.samples = options.source;
        if (!typed.metric.empty()) snapshot_.recipe.task.userMetric = typed.metric;
        if (!typed.metric.empty() || !typed.samples.empty()) allowCode(typed);
        Recipe whole = snapshot_.recipe;
        whole.setSamples(options);
        if (const PythonCode named = PythonCode::in(whole); !isAllowed(named)) {
            unconfirmed_ = options;
            return emit codeFound(named);
        }
        if (!options.source.empty())
            openSamples(options, !samples.isEmpty() && !opened.run, opened.run && !opened.run->isQuantized);
    });
}

void Document::reload(const std::optional<Task>& task) {
    const auto read = [task](Project now, const Progress& progress) {
        now.recipe.task = task.value_or(now.recipe.task);
        return openRecipe(now.recipe, progress);
    };
    load(qt(snapshot_.recipe.data.model), true, read, [this, hadRun = snapshot_.run != nullptr](const Opened& opened) {
        if (!opened.recipe.data.samples.empty()) openSamples(opened.recipe.sampleOptions(), hadRun);
    });
}

void Document::choosePart(Part part) {
    if (part == snapshot_.recipe.data.part) return;
    Recipe recipe = snapshot_.recipe.forPart(part);
    if (part == Part::Decoder) recipe = recipe.withPartsJoined();
    const auto read = [recipe](const Project& /*now*/, const Progress& progress) {
        return openRecipe(recipe, progress);
    };
    load(qt(recipe.data.model), true, read,
         [this, recipe, hadRun = snapshot_.run != nullptr](const Opened& /*opened*/) {
             // The steps that could be undone name the other part's nodes.
             const bool isSaved = undo_.isClean();
             undo_.clear();
             if (!isSaved) undo_.resetClean();
             if (!recipe.data.samples.empty()) openSamples(recipe.sampleOptions(), hadRun);
         });
}

void Document::load(const QString& path, bool keepsHistory,
                    const std::function<Opened(const Project&, const Progress&)>& read,
                    const std::function<void(const Opened&)>& then) {
    start(Lane::Open, "Opening " + QFileInfo(path).fileName(), [=, this](Project& now, const Job& job) {
        const Opened result = read(now, job.progress);
        job.post([=, this] {
            outdate(Input::Model);
            if (!keepsHistory) {
                undo_.clear();
                recipePath_ = extensionOf(nativePath(path)) == ".json" ? path : "";
                experiments_ = Experiments(result.history);
            }
            const bool keepsChoices = keepsHistory && result.recipe.data.part == snapshot_.recipe.data.part;
            Snapshot fresh{result.open, keepsChoices ? snapshot_.recipe.withFilesOf(result.recipe) : result.recipe};
            fresh.recipe.data.samples = fresh.recipe.data.moreSamples = fresh.recipe.data.labels =
                "";  // until they are known to fit
            fresh.history = experiments_.history();
            auto before =
                std::make_shared<const std::pair<Snapshot, Project>>(std::exchange(snapshot_, fresh), project_);
            project_.model = result.open->model;
            project_.parts = result.open->parts;
            project_.hasWeights = result.open->hasWeights;
            project_.samples = project_.testSet = nullptr;
            if (!keepsChoices) project_.feeding.dims = std::exchange(startingSizes_, {});
            unconfirmed_.reset();
            selection_ = {};
            toExplain_.clear();
            requantize();
            emit opened(QFileInfo(path).absoluteFilePath());
            jobs_.dispose(std::move(before));
            if (result.run) {
                setRun(result.run);
            } else if (!project_.feeding.dims.empty() || !snapshot_.recipe.dims.empty()) {
                measureSizes();
            }
            then(result);
        });
        if (!result.warnings.empty()) job.progress.warn(joinText(result.warnings, "\n"));
    });
}

void Document::chooseDevice(const QString& name) {
    outdate(Input::Device);
    jobs_.start(Lane::Device, "Checking the device", [this, name](const Job& job) {
        job.post([this, device = openCheckedDevice(name.toStdString(), false, job.progress)] {
            jobs_.dispose(std::exchange(project_.engine.device, device));
            outdate(Input::Device);
            emit deviceChanged();
            run();
        });
    });
}

void Document::run() {
    if (!project_.samples) return;
    outdate(Input::Run);
    start(Lane::Run, "Running", [this, file = workspace_.capture()](Project& now, const Job& job) {
        now.record(file, job.progress);
        job.post([this, run = now.run] { setRun(run); });
    });
    snapshot_.isRunning = true;
    emit changed();
}

void Document::setRun(std::shared_ptr<const RunResult> run) {
    outdate(Input::Run);
    const Snapshot before = snapshot_;
    snapshot_ = {before.open,    before.recipe,  before.feeds,      std::move(run),
                 before.outcome, before.history, before.counterpart};
    snapshot_.taskMetric = before.taskMetric;
    snapshot_.measuredSizes = before.measuredSizes;
    if (snapshot_.run == before.run) {  // only the labels are new, and these figures need none
        snapshot_.estimates = before.estimates;
        snapshot_.sensitivity = before.sensitivity;
        snapshot_.exportTimes = before.exportTimes;
    }
    if (snapshot_.run != before.run) measureSizes();
    requantize();
    if (snapshot_.run) emit ran();
}

void Document::setInputSizes(const DimensionSizes& sizes) {
    project_.feeding.dims = sizes;
    if (isRandomSource(snapshot_.recipe.data.samples)) return openSamples(snapshot_.recipe.sampleOptions(), true);
    measureSizes(true);
}

void Document::measureSizes(bool ignoresRun) {
    start(Lane::Sizes, {}, [this, ignoresRun](Project& now, const Job& job) {
        if (ignoresRun && !now.feeding.dims.empty()) now.run = nullptr;
        auto sizes = std::make_shared<const ModelSizes>(sizesOf(now, job.progress));
        if (sizes->basis == ModelSizes::Basis::File) sizes = nullptr;
        job.post([this, sizes] {
            jobs_.dispose(std::exchange(snapshot_.measuredSizes, sizes));
            emit changed();
        });
    });
}

void Document::select(const Selection& selection) {
    if (std::exchange(selection_, selection) != selection) emit selectionChanged();
}

void Document::readValues(TensorId tensor, uint64_t feed, bool wantsError) {
    start(
        Lane::Values, {}, [=, this, open = snapshot_.open, outcome = snapshot_.outcome](Project& now, const Job& job) {
            const Plan* plan = wantsError && outcome && outcome->plan.changesAnything() ? &outcome->plan : nullptr;
            job.post(
                [this, read = ql::readValues(now, *open, tensor, feed, plan, job.progress)] { emit valuesRead(read); });
        });
}

}  // namespace ql
