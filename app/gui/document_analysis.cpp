// What a Document measures by running its recipes.
#include <QElapsedTimer>

#include "app/gui/document.h"
#include "core/capture/capture.h"
#include "core/compare/preparation.h"
#include "core/model/onnx_file.h"
#include "core/samples/npz.h"

namespace ql {
namespace {

/// Says when a figure that is being refined is due to be shown again. The first always is.
class Pace {
public:
    explicit Pace(int milliseconds) : milliseconds_(milliseconds) {}

    bool isDue() {
        if (since_.isValid() && since_.elapsed() < milliseconds_) return false;
        since_.start();
        return true;
    }

private:
    int milliseconds_;
    QElapsedTimer since_;
};

/// Of the recipe's samples and of others: their names, or where those are the same, with their folders.
std::pair<std::string, std::string> titlesOfSamples(const Recipe& recipe, const std::string& other) {
    const auto titleOf = [&](const Path& path) {
        const bool areAlike = fileNameOf(recipe.samples) == fileNameOf(other);
        return (areAlike ? fileNameOf(path.parent_path()) + "/" : "") + fileNameOf(path);
    };
    return {titleOf(recipe.samples) + (recipe.moreSamples.empty() ? "" : " + " + titleOf(recipe.moreSamples)),
            titleOf(other)};
}

/// A model, a recipe or a capture.
std::unique_ptr<Run> runOfFile(const std::string& path, const Snapshot& now, const std::optional<Samples>& samples,
                               const Engine& engine, const Progress& progress) {
    const ModelPtr& own = now.open->model;
    if (isHdf5(path)) return savedRun(path, now.open->runnable());
    if (!samples) invalid("running {} needs samples", fileNameOf(path));
    const Recipe recipe = withPreparationOf(now.recipe, recipeAt(path));
    std::error_code missing;
    const ModelPtr model = recipe.model.empty() || std::filesystem::equivalent(recipe.model, own->path, missing)
                               ? own
                               : loadModel(recipe.model, progress);
    const bool sharesFeeds = prepareAlike(now.recipe, recipe);
    SampleOptions options = now.recipe.sampleOptions();
    std::tie(options.preprocessing, options.sound, options.text) =
        std::tie(recipe.preprocessing, recipe.sound, recipe.text);
    const Samples fitted =
        sharesFeeds ? samplesFor(model, *own, *samples) : now.covered(openSamples(model, options, progress));
    const bool sharesRecords = sharesFeeds && model == own;
    const auto calibrated = [&] {
        return recipe.quantizesAnything()
                   ? std::make_shared<const Records>(calibrate(model, recipe, fitted, engine, progress))
                   : nullptr;
    };
    const auto planner = sharesRecords ? now.run->planner : std::make_shared<Planner>(model, calibrated(), engine);
    return liveRun(fileNameOf(path), std::make_shared<const Plan>(planner->plan(recipe, progress)), fitted, engine);
}

}  // namespace

/// The cached activations of one model on one set of samples and one device.
class Document::Bench {
public:
    WhatIf& whatIf(const Snapshot& now, const Samples& samples, const Engine& engine) {
        return whatIf_ ? *whatIf_ : whatIf_.emplace(now.open->model, now.covered(samples), engine);
    }

private:
    std::optional<WhatIf> whatIf_;
};

void Document::resetBench() { jobs_.dispose(std::exchange(bench_, std::make_shared<Bench>())); }

void Document::measureEarly() {
    if (!snapshot_.canMeasure()) return;
    jobs_.start(
        Lane::Score, "Measuring",
        [this, now = snapshot_, bench = bench_, samples = samples_](const Jobs::Context& job) {
            const Score score =
                bench->whatIf(now, *samples, engine_).score(*now.plan(), {0}, {.remembers = false}, job.progress);
            showScore(job, score);
        });
}

void Document::showScore(const Jobs::Context& job, const Score& made) {
    job.post([this, score = std::make_shared<const Score>(made)] {
        std::tie(snapshot_.score, snapshot_.unseenChange, snapshot_.isScoreStale) = std::tuple(score, nullptr, false);
        emit changed();
    });
}

void Document::measure() {
    if (!snapshot_.canMeasure() || snapshot_.plan() == nullptr || !snapshot_.plan()->changesAnything()) {
        snapshot_.score = nullptr;
        snapshot_.unseenChange = nullptr;
        snapshot_.evaluation = nullptr;
        measureSource();
    } else {
        jobs_.start(
            Lane::Score, "Measuring",
            [this, now = snapshot_, bench = bench_, samples = samples_, judges = !testSet_](const Jobs::Context& job) {
                WhatIf& whatIf = bench->whatIf(now, *samples, engine_);
                const size_t feeds = whatIf.samples().count;
                const auto publish = [&, pace = Pace(300)](const Score& soFar) mutable {
                    if (pace.isDue() || soFar.feeds() == feeds) showScore(job, soFar);
                };
                Evaluator evaluator(now.model(), {whatIf.samples(), now.recipe.outputs, now.recipe.measure});
                WhatIf::Options options{publish};
                if (judges) options.observe = std::bind_front(&Evaluator::add, &evaluator);
                const Score score = whatIf.score(*now.plan(), firstFeeds(feeds), options, job.progress);
                Attempt attempt = attemptOf(now, *now.plan());
                attempt.quality = Quality::of(score);
                job.post([this, attempt] { record(attempt); });
                if (judges) showEvaluation(job, evaluator.result(job.progress));
            });
        measureTestSet();
    }
    const Comparison* shown = snapshot_.comparison.get();
    if (shown == nullptr || !shown->isComplete || snapshot_.isComparisonStale) compare();
    measureHoldout();
}

void Document::showEvaluation(const Jobs::Context& job, Evaluation made) {
    job.post([this, evaluation = std::make_shared<const Evaluation>(std::move(made))] {
        std::tie(snapshot_.evaluation, snapshot_.isEvaluationStale) = std::pair(evaluation, false);
        emit changed();
    });
}

/// Its own accuracy shows wrong preprocessing before anything is quantized. Without labels, the first edit's reference
/// is made ready.
void Document::measureSource() {
    if (!snapshot_.canMeasure() || snapshot_.plan() == nullptr || !samples_) return;
    measureTestSet();
    jobs_.start(Lane::Score, "Measuring",
                [this, now = snapshot_, bench = bench_, samples = samples_,
                 judges = !testSet_ && samples_->labelsOf](const Jobs::Context& job) {
                    WhatIf& whatIf = bench->whatIf(now, *samples, engine_);
                    if (!judges) return whatIf.prepare(0, job.progress);
                    Evaluator evaluator(now.model(), now.judging(samples.get(), nullptr));
                    whatIf.score(*now.plan(), firstFeeds(whatIf.samples().count),
                                 {.remembers = false, .observe = std::bind_front(&Evaluator::add, &evaluator)},
                                 job.progress);
                    showEvaluation(job, evaluator.result(job.progress));
                });
}

void Document::measureTestSet() {
    if (!testSet_) return;
    jobs_.start(Lane::Test, "Measuring on the test set",
                [this, now = snapshot_, samples = samples_, test = testSet_](const Jobs::Context& job) {
                    auto judged = evaluate(*now.plan(), now.judging(samples.get(), test.get()), engine_, job.progress);
                    job.post([this, recipe = now.recipe, score = judged.first] { noteUnseen(recipe, score); });
                    showEvaluation(job, std::move(judged.second));
                });
}

void Document::measureHoldout() {
    const Plan* plan = snapshot_.plan();
    if (!snapshot_.canMeasure() || !snapshot_.run->withoutHoldout || plan == nullptr ||
        (!plan->hasStaticRanges() && plan->recoveries.empty()) ||
        heldOutFeeds(snapshot_.run->records->feeds).size() < kLeastForInterval)
        return;
    jobs_.start(
        Lane::Holdout, "Measuring on unseen feeds",
        [this, now = snapshot_, bench = bench_, samples = samples_](const Jobs::Context& job) {
            WhatIf& whatIf = bench->whatIf(now, *samples, engine_);
            const Plan blind = now.run->withoutHoldout->plan(now.recipe, job.progress);
            job.post([this, score = std::make_shared<const Score>(whatIf.score(
                                blind, heldOutFeeds(whatIf.samples().count), {.remembers = false}, job.progress))] {
                const Score* seen = snapshot_.score.get();
                if (seen == nullptr || snapshot_.isScoreStale || seen->feeds() < snapshot_.run->records->feeds) return;
                snapshot_.unseenChange = std::make_shared<const UnseenChange>(UnseenChange::between(*seen, *score));
                if (snapshot_.recipe.testSamples.empty()) noteUnseen(snapshot_.recipe, *score, *snapshot_.unseenChange);
                emit changed();
            });
        });
}

void Document::compareWith(const Counterpart& counterpart) {
    if (std::exchange(snapshot_.counterpart, counterpart) != counterpart) snapshot_.comparison = nullptr;
    snapshot_.isComparisonStale = true;
    if (!snapshot_.run && snapshot_.counterpart.kind != Counterpart::Kind::Recipe && !jobs_.isBusy(Lane::Run))
        samples_ ? run() : emit failed("comparing needs a run: choose samples, or open a capture");
    compare();
    emit changed();
}

void Document::compare() {
    using Kind = Counterpart::Kind;
    const bool hasRecipe = snapshot_.canMeasure() && snapshot_.plan() != nullptr &&
                           snapshot_.plan()->changesAnything() && !snapshot_.plan()->isPending;
    if (!snapshot_.run || (snapshot_.counterpart.kind == Kind::Recipe && !hasRecipe)) {
        jobs_.drop(Lane::Compare);
        snapshot_.comparison.reset();
        return;
    }
    jobs_.start(
        Lane::Compare, "Comparing",
        [this, now = snapshot_, given = samples_, other = snapshot_.counterpart, hasRecipe](const Jobs::Context& job) {
            const std::optional<Samples> samples = given ? std::optional(now.covered(*given)) : std::nullopt;
            const auto plain = std::make_shared<const Plan>(unquantizedPlan(now.open->model));
            const auto plan = hasRecipe ? std::shared_ptr<const Plan>(now.outcome, now.plan()) : plain;
            const Engine cpu{engine_.allowFallback, engine_.store};
            const bool isLive = samples && now.canMeasure();
            require(isLive || other.kind == Kind::File,
                    "this comparison runs the model, which needs its file and samples");

            // Another recipe is compared with this one; all else with the FP32 run.
            const bool areRecipes = other.isRecipeFile() && hasRecipe;
            const auto [ours, theirs] = titlesOfSamples(now.recipe, other.path);
            const std::unique_ptr<Run> first =
                isLive ? liveRun(areRecipes                    ? "this recipe"
                                 : other.kind == Kind::Samples ? ours
                                 : other.kind == Kind::Cpu     ? "the CPU"
                                                               : "FP32",
                                 areRecipes ? plan : plain, *samples, other.kind == Kind::Cpu ? cpu : engine_)
                       : savedRun(now.run->file, now.open->runnable());
            if (isLive && !areRecipes && other.kind != Kind::Cpu && samples->count == now.run->records->feeds)
                first->records = now.run->records;
            const std::unique_ptr<Run> second =
                other.kind == Kind::File ? runOfFile(other.path, now, samples, engine_, job.progress)
                : other.kind == Kind::Samples
                    ? liveRun(theirs, plain,
                              ql::openSamples(now.open->model, now.recipe.optionsFor(other.path), job.progress),
                              engine_)
                    : liveRun(other.kind == Kind::Cpu ? "The GPU" : kThisRecipe, other.kind == Kind::Cpu ? plain : plan,
                              *given, engine_);
            if (other.kind == Kind::Recipe || other.kind == Kind::Cpu) second->feeds = first->feeds;

            Pace pace(1500);
            const auto publish = [&](Comparison soFar) {
                job.post([this, comparison = std::make_shared<const Comparison>(std::move(soFar))] {
                    auto before = std::exchange(snapshot_.comparison, comparison);
                    snapshot_.isComparisonStale = false;
                    emit changed();
                    jobs_.dispose(std::move(before));
                });
            };
            const bool haveEqualFeeds = isLive && other.kind != Kind::Samples && !isHdf5(other.path);
            publish(compareRuns(*first, *second, engine_,
                                {now.recipe.outputs, haveEqualFeeds, [&] { return pace.isDue(); }, publish,
                                 other.kind == Kind::Samples ? plan.get() : nullptr},
                                job.progress));
        });
}

void Document::startFirst(Lane lane, const QString& title, const std::function<void(const Jobs::Context&)>& work) {
    const bool wasComparing = jobs_.isBusy(Lane::Compare);
    const bool wasMeasuring = jobs_.isBusy(Lane::Holdout);
    const bool wasTesting = jobs_.isBusy(Lane::Test);
    jobs_.start(lane, title, work);
    if (wasTesting) measureTestSet();
    if (wasComparing) compare();
    if (wasMeasuring) measureHoldout();
}

void Document::search(const QString& title, const std::function<void(WhatIf&, const Jobs::Context&)>& work) {
    if (!snapshot_.canMeasure()) return emit failed("choose samples, and let the run finish, first");
    startFirst(Lane::Search, title,
               [this, work, now = snapshot_, bench = bench_, samples = samples_](const Jobs::Context& job) {
                   work(bench->whatIf(now, *samples, engine_), job);
               });
}

void Document::rankSensitivity(Precision precision) {
    search("Ranking", [this, precision, now = snapshot_](WhatIf& whatIf, const Jobs::Context& job) {
        const auto publish = [&](const Sensitivity& soFar) {
            job.post([this, ranking = std::make_shared<const Sensitivity>(soFar)] {
                snapshot_.sensitivity = ranking;
                emit changed();
            });
        };
        const auto refine = [&, pace = Pace(200)](const Sensitivity& soFar) mutable {
            if (pace.isDue()) publish(soFar);
        };
        publish(ql::rankSensitivity(whatIf, now.recipe, *now.run->planner, precision,
                                    feedsToRankOn(whatIf, now.records(), firstFeeds(whatIf.samples().count)), refine,
                                    job.progress));
    });
}

void Document::generate(const QString& prompt, int tokens) {
    const GenerateOptions options{prompt.toStdString(), tokens, snapshot_.recipe.text};
    startFirst(Lane::Generate, "Generating", [this, options, now = snapshot_](const Jobs::Context& job) {
        checkGeneration(now.model(), options);
        const auto publish = [&](const Generation& soFar) {
            job.post([this, generation = std::make_shared<const Generation>(soFar)] {
                std::tie(snapshot_.generation, snapshot_.isGenerationStale) = std::pair(generation, false);
                emit changed();
            });
        };
        const auto refine = [&, pace = Pace(300)](const Generation& soFar) mutable {
            if (pace.isDue()) publish(soFar);
        };
        const Plan plan = plannerOf(now)->plan(now.recipe, job.progress);
        publish(ql::generate(now.model(), runnerFor(now.model(), engine_, job.progress),
                             runnerFor(plan.model, engine_, job.progress), options, refine, job.progress));
    });
}

void Document::measureRemedies() {
    if (snapshot_.gains || !snapshot_.canMeasure() || !snapshot_.outcome) return;
    snapshot_.gains = std::make_shared<const std::map<std::string, RemedyGain>>();
    startFirst(Lane::Remedies, "Trying remedies",
               [this, now = snapshot_, bench = bench_, samples = samples_](const Jobs::Context& job) {
                   std::map<std::string, RemedyGain> gains;
                   const auto publish = [&](const Finding& finding, const RemedyGain& gain) {
                       gains[finding.sentence] = gain;
                       job.post([this, soFar = std::make_shared<const std::map<std::string, RemedyGain>>(gains)] {
                           snapshot_.gains = soFar;
                           emit changed();
                       });
                   };
                   ql::measureRemedies(bench->whatIf(now, *samples, engine_), now.recipe, *now.run->planner,
                                       now.outcome->findings, publish, job.progress);
               });
}

Recipe Document::pinnedRecipe() {
    const Tuning* earlier = snapshot_.tuning.get();
    const auto isApplied = [&](const Trial& trial) { return trial.recipe.makesSameChoices(snapshot_.recipe); };
    const bool wasTuned = earlier != nullptr && ((earlier->best && isApplied(*earlier->best)) ||
                                                 std::ranges::any_of(earlier->frontier, isApplied));
    const bool wasExplored =
        std::ranges::any_of(explored_, [&](const Recipe& each) { return each.makesSameChoices(snapshot_.recipe); });
    if (!wasTuned && !wasExplored) pinned_ = snapshot_.recipe;
    return pinned_.withFilesOf(snapshot_.recipe);
}

void Document::dropTuning() {
    if (!snapshot_.tuning) return;
    for (const Trial& trial : snapshot_.tuning->frontier) explored_.push_back(trial.recipe);
    if (snapshot_.tuning->best) explored_.push_back(snapshot_.tuning->best->recipe);
    snapshot_.tuning = nullptr;
}

void Document::tune(const TuneOptions& options) {
    const Recipe pinned = pinnedRecipe();
    dropTuning();  // so that a search which fails does not leave the last one's verdict
    emit changed();
    search("Tuning", [this, options, pinned, now = snapshot_, samples = samples_, test = testSet_](
                         WhatIf& whatIf, const Jobs::Context& job) {
        const auto publish = [&](const Tuning& soFar) {
            job.post([this, tuning = std::make_shared<const Tuning>(soFar), before = now.recipe, test] {
                if (test != testSet_) return;  // its verdict would rest on an earlier test set
                snapshot_.tuning = tuning;
                if (tuning->best && snapshot_.recipe.makesSameChoices(before)) edit("Tune", tuning->best->recipe);
                emit changed();
            });
        };
        TuneOptions chosen = options;
        if (test) chosen.test = now.judging(samples.get(), test.get());
        publish(
            ql::tune(whatIf, pinned, *now.run->planner, now.run->withoutHoldout.get(), chosen, publish, job.progress));
    });
}

}  // namespace ql
