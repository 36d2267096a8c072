#include "app/gui/document.h"

#include <QFileInfo>

#include "app/gui/places.h"
#include "core/analysis/attempts_file.h"
#include "core/capture/capture.h"
#include "core/capture/capture_reader.h"
#include "core/engine/devices.h"
#include "core/model/onnx_file.h"
#include "core/model/operators.h"
#include "core/quant/recipe/rules.h"
#include "core/samples/npz.h"
#include "kernels/movement.h"

namespace ql {
namespace {

void warnAboutFit(const OpenModel& open, const Recipe& recipe, const Progress& progress) {
    std::vector<std::string> problems;
    for (const NodeId id : open.support.ids())
        if (open.support[id].support == Support::None)
            problems.push_back(formatted("{} ({}) cannot run: {}", open.labels[id], (*open.model)[id].qualifiedOp(),
                                         open.support[id].problem));
    for (const Rule& rule : unmatchedRules(*open.model, recipe))
        problems.push_back(formatted("the recipe's rule for '{}' matches no node", rule.pattern));
    if (!problems.empty()) progress.warn(joinText(problems, "\n"));
}

std::shared_ptr<const RunResult> runOf(const CaptureReader& reader, const ModelPtr& model, const Engine& engine) {
    RunResult run{.records = std::make_shared<const Records>(reader.records()),
                  .isQuantized = reader.isQuantized(),
                  .file = reader.path().string()};
    run.planner = std::make_shared<Planner>(model, run.isQuantized ? nullptr : run.records, engine);
    for (const TensorId id : run.records->tensors.ids()) {
        if (!run.keptFeeds.empty() || !run.records->tensors[id].isReached()) continue;
        for (const CapturedFeed& feed : reader.header().feeds)
            if (reader.keeps(id, feed.index)) run.keptFeeds.push_back(feed.index);
        break;
    }
    return std::make_shared<const RunResult>(std::move(run));
}

std::shared_ptr<const RunResult> runOf(Capture made, const Path& file, const ModelPtr& model, const Engine& engine) {
    RunResult run{.records = std::make_shared<const Records>(std::move(made.records)),
                  .file = file.string(),
                  .onCpu = std::move(made.onCpu),
                  .milliseconds = std::move(made.nodeMilliseconds)};
    run.planner = std::make_shared<Planner>(model, run.records, engine);
    if (made.withoutHoldout && run.records->feeds >= kEnoughToHoldOut)
        run.withoutHoldout =
            std::make_shared<Planner>(model, std::make_shared<const Records>(std::move(*made.withoutHoldout)), engine);
    for (uint64_t feed = 0; feed < made.keptFeeds; ++feed) run.keptFeeds.push_back(feed);
    return std::make_shared<const RunResult>(std::move(run));
}

}  // namespace

Document::Document() {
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

void Document::open(const QString& path, const QString& samples, const QString& labels) {
    if (isHdf5(nativePath(path))) return openCapture(path, samples);
    load(
        path,
        [file = Path(nativePath(QFileInfo(path).absoluteFilePath())), source = absolutePath(samples),
         classes = absolutePath(labels), current = snapshot_.recipe] {
            Recipe recipe = recipeAt(file);
            if (recipe.model.empty()) {
                require(!current.model.empty(), "{}: this recipe names no model; open the model first", file);
                recipe.model = current.model;
                if (recipe.samples.empty())
                    std::tie(recipe.samples, recipe.moreSamples, recipe.labels, recipe.labelColumn) =
                        std::tie(current.samples, current.moreSamples, current.labels, current.labelColumn);
                if (!recipe.preprocessing) recipe.preprocessing = current.preprocessing;
            }
            if (!source.empty())
                std::tie(recipe.samples, recipe.moreSamples, recipe.labels, recipe.labelColumn) =
                    std::tuple(source, "", classes, "");
            return std::pair(recipe, extensionOf(file) == ".json" ? loadHistory(file) : History());
        },
        false, !samples.isEmpty());
}

void Document::reload() {
    load(
        qt(snapshot_.recipe.model), [recipe = snapshot_.recipe] { return std::pair(recipe, History()); }, true,
        snapshot_.run != nullptr);
}

void Document::load(const QString& path, const std::function<std::pair<Recipe, History>()>& read, bool keepsHistory,
                    bool thenRuns) {
    jobs_.start(Lane::Open, "Opening " + QFileInfo(path).fileName(), [=, this](const Jobs::Context& job) {
        const auto [recipe, attempts] = read();
        const auto open = std::make_shared<const OpenModel>(loadModel(recipe.model, job.progress));
        job.progress.stopIfCancelled();
        job.post([=, this] {
            adopt(path, open, keepsHistory ? snapshot_.recipe : recipe, keepsHistory);
            if (!attempts.attempts.empty()) changeHistory([&](History& history) { history = attempts; });
            if (!recipe.samples.empty()) openSamples(recipe.sampleOptions(), thenRuns);
        });
        warnAboutFit(*open, recipe, job.progress);
    });
}

void Document::openCapture(const QString& path, const QString& samples) {
    jobs_.start(
        Lane::Open, "Opening " + QFileInfo(path).fileName(),
        [=, this, known = snapshot_.open](const Jobs::Context& job) {
            const CaptureReader bare(absolutePath(path));
            std::shared_ptr<const OpenModel> open = known;
            if (!known || !known->hasWeights || !bare.isOf(*known->model)) {
                const ModelPtr found = bare.findModel();
                open = std::make_shared<const OpenModel>(found ? found : bare.model(), found != nullptr);
            }
            Recipe recipe = parseRecipe(bare.header().recipe);
            recipe.model = open->hasWeights ? open->model->path : bare.header().model;
            job.post([=, this, run = runOf(CaptureReader(bare.path(), open->runnable()), open->model, engine_)] {
                adopt(path, open, run->isQuantized ? Recipe{.model = recipe.model} : recipe, false);
                setRun(run);
                if (!samples.isEmpty()) openSamples(recipe.optionsFor(absolutePath(samples)), false, !run->isQuantized);
            });
            if (!open->hasWeights)
                job.progress.warn(
                    formatted("{} has moved or changed, so there are no weights to run, quantize or export. Open the "
                              "model first, and then the capture.",
                              recipe.model));
            if (bare.isQuantized())
                job.progress.warn(
                    "this capture was made under a recipe: it shows the quantized values, and gives no ranges.");
        });
}

void Document::adopt(const QString& path, const std::shared_ptr<const OpenModel>& open, const Recipe& recipe,
                     bool keepsHistory) {
    for (const Lane lane : {Lane::Samples, Lane::TestSet, Lane::Values, Lane::Run, Lane::Search}) jobs_.drop(lane);
    if (!keepsHistory) {
        undo_.clear();
        recipePath_ = extensionOf(nativePath(path)) == ".json" ? path : "";
    }
    auto before = std::make_shared<const Snapshot>(std::exchange(snapshot_, {open, recipe}));
    if (keepsHistory) snapshot_.history = before->history;
    snapshot_.recipe.samples = snapshot_.recipe.moreSamples = snapshot_.recipe.labels =
        "";  // until they are known to fit
    samples_.reset();
    testSet_.reset();
    selection_ = {};
    lastAttempt_.reset();
    explored_.clear();
    toExplain_.clear();
    resetBench();
    requantize();
    emit opened(QFileInfo(path).absoluteFilePath());
    jobs_.dispose(std::move(before));
}

void Document::findGpus() {
    jobs_.start(Lane::Gpus, {}, [this](const Jobs::Context& job) {
        const Gpus gpus = ql::findGpus();
        QStringList descriptions;
        for (const std::string& description : gpus.descriptions) descriptions << qt(description);
        job.post([=, this] { emit gpusFound(descriptions, qt(gpus.problem)); });
    });
}

void Document::chooseDevice(const QString& name) {
    dropMeasuring();
    for (const Lane lane : {Lane::Run, Lane::Search}) jobs_.drop(lane);
    jobs_.start(Lane::Device, "Checking the device", [this, name](const Jobs::Context& job) {
        const std::shared_ptr<Device> device = openCheckedDevice(name.toStdString(), false, job.progress);
        engine_.device = device;
        job.post([this, chosen = device ? qt(device->name()) : QString("cpu")] {
            deviceName_ = chosen;
            resetBench();
            emit deviceChanged();
            run();
        });
    });
}

void Document::setRun(std::shared_ptr<const RunResult> run) {
    jobs_.drop(Lane::Search);
    const Snapshot before = snapshot_;
    snapshot_ = {before.open,    before.recipe,  before.feeds,      std::move(run),
                 before.outcome, before.history, before.counterpart};
    if (snapshot_.run == before.run)  // only the labels are new, and these figures need none
        std::tie(snapshot_.sensitivity, snapshot_.exportTimes) = std::tie(before.sensitivity, before.exportTimes);
    resetBench();
    requantize();
    if (snapshot_.run) emit ran();
}

void Document::run() {
    if (!samples_) return;
    dropMeasuring();
    jobs_.drop(Lane::Search);
    const Path file = workspace_.capture();
    jobs_.start(
        Lane::Run, "Running",
        [this, file, model = snapshot_.open->model, samples = samples_](const Jobs::Context& job) {
            if (engine_.device) engine_.device->comparisons().difference.clear();  // this run finds its own
            Capture made = capture(unquantizedPlan(model), *samples, engine_,
                                   {.file = file, .holdsOut = true, .isScratch = true}, job.progress);
            if (made.wasCancelled)
                job.progress.warn(formatted("the run was cancelled: histograms and ranges rest on {} of {} feeds",
                                            made.records.feeds, samples->count));
            job.post([this, run = runOf(std::move(made), file, model, engine_)] { setRun(run); });
        });
    snapshot_.isRunning = true;
    emit changed();
}

void Document::select(const Selection& selection) {
    if (std::exchange(selection_, selection) != selection) emit selectionChanged();
}

void Document::readValues(TensorId tensor, uint64_t feed) {
    jobs_.start(
        Lane::Values, {}, [this, tensor, feed, open = snapshot_.open, run = snapshot_.run](const Jobs::Context& job) {
            TensorValues read{tensor, feed};
            const Model& model = *open->model;
            try {
                if (open->constant[tensor]) {
                    require(open->hasWeights || (model[tensor].weight && model[tensor].weight->isLoaded()),
                            "A capture holds no weights.");
                    read.values = model[tensor].weight ? model[tensor].weight->value()
                                                       : evaluateConstants(model, {tensor}, engine_).front();
                    const std::vector<NodeId>& readers = open->uses.readers[tensor];
                    const bool isMultiplied = !readers.empty() && isConvOrMatMul(model[readers[0]]);
                    const size_t axis = isMultiplied ? weightChannelAxis(model[readers[0]], read.values.rank()) : 0;
                    read.record = recordAlong(read.values, read.values.rank() > 0 ? static_cast<int>(axis) : -1);
                } else if (run) {
                    const std::vector<Tensor> iterations =
                        CaptureReader(run->file, open->runnable()).values(tensor, feed);
                    require(!iterations.empty(), "This feed's values were not kept, or it never reached the tensor.");
                    const auto isAlike = [&](const Tensor& each) { return each.shape() == iterations[0].shape(); };
                    read.values = iterations.size() > 1 && std::ranges::all_of(iterations, isAlike)
                                      ? stack(iterations, 0)
                                      : iterations.back();
                }
                require(isNumeric(read.values.type()), "It holds no numbers.");
            } catch (const Error& error) {
                read = {.tensor = tensor, .feed = feed, .problem = error.what()};
            }
            job.post([this, read] { emit valuesRead(read); });
        });
}

std::shared_ptr<Planner> Document::plannerOf(const Snapshot& now) const {
    return now.run ? now.run->planner : std::make_shared<Planner>(now.open->model, nullptr, engine_);
}

}  // namespace ql
