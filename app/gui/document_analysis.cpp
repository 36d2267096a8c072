// What a Document measures by running its recipes.
#include <QElapsedTimer>
#include "app/gui/document.h"
#include "core/project/speed.h"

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

/// Passes a partial result on to `publish`, at most once in so many milliseconds.
auto paced(int milliseconds, const auto& publish) {
    return [&publish, pace = Pace(milliseconds)](const auto& soFar) mutable {
        if (pace.isDue()) publish(soFar);
    };
}

}  // namespace

template <class T>
void Document::show(const Job& job, std::shared_ptr<const T> Snapshot::* slot, T result, bool Snapshot::* isStale) {
    job.post([this, slot, isStale, shared = std::make_shared<const T>(std::move(result))] {
        auto before = std::exchange(snapshot_.*slot, shared);
        if (isStale != nullptr) snapshot_.*isStale = false;
        if constexpr (std::is_same_v<T, Score>) snapshot_.unseenChange = nullptr;
        emit changed();
        jobs_.dispose(std::move(before));
    });
}

void Document::showHistory() {
    snapshot_.history = experiments_.history();
    if (!undo_.isClean()) backUp(true);
    emit changed();
}

void Document::solve() {
    // One feed gives an edit a figure long before its layers are solved.
    if (snapshot_.canMeasure())
        start(Lane::Score, "Measuring", [this, outcome = snapshot_.outcome](Project& now, const Job& job) {
            show(job, &Snapshot::score, now.measureFirstFeed(outcome->plan, job.progress), &Snapshot::isScoreStale);
        });
    start(Lane::Recover, "Recovering accuracy", [this](Project& now, const Job& job) {
        now.planQuietly(job.progress);
        job.post([this] { requantize(); });
    });
}

void Document::measure() {
    const bool canMeasure = snapshot_.canMeasure() && snapshot_.outcome;
    const bool isQuantized = canMeasure && snapshot_.plan()->changesAnything();
    if (!isQuantized) {
        snapshot_.score = nullptr;
        snapshot_.unseenChange = nullptr;
        snapshot_.evaluation = nullptr;
    }
    if (canMeasure) {
        start(Lane::Score, "Measuring", [=, this, outcome = snapshot_.outcome](Project& now, const Job& job) {
            if (const auto leading =
                    now.recipe.task.userMetric.empty() ? now.leadingMetric(now.samples, job.progress) : nullptr)
                job.post([this, title = leading->title] {
                    if (std::exchange(snapshot_.taskMetric, title) != title) emit changed();
                });
            // FP32's own accuracy shows wrong preprocessing before anything is quantized, but only with labels.
            if (!isQuantized && (now.testSet || !now.hasLabels())) return now.warmUp(job.progress);
            const auto publish = [&](const Score& soFar) {
                if (isQuantized) show(job, &Snapshot::score, soFar, &Snapshot::isScoreStale);
            };
            const auto [score, evaluation] = now.measure(outcome->plan, paced(300, publish), job.progress);
            publish(score);
            if (evaluation) show(job, &Snapshot::evaluation, *evaluation, &Snapshot::isEvaluationStale);
            if (!isQuantized) return;
            Attempt attempt = now.attemptOf(outcome->plan);
            attempt.quality = Quality::of(score);
            job.post([this, attempt] {
                experiments_.record(attempt, snapshot_.recipe);
                showHistory();
            });
        });
        measureTestSet();
    }
    measureSpeed();
    if (!snapshot_.comparison || !snapshot_.comparison->isComplete || snapshot_.isComparisonStale) compare();
    estimateLosses();
    measureHoldout();
}

void Document::estimateLosses() {
    if (!snapshot_.canMeasure() || !snapshot_.outcome) return;
    start(Lane::Estimate, "Estimating sensitivity", [this, outcome = snapshot_.outcome](Project& now, const Job& job) {
        std::optional<LossEstimates> found = now.estimateLosses(outcome->plan, job.progress);
        if (!found) return;
        job.post([this, estimates = std::make_shared<const LossEstimates>(std::move(*found))] {
            jobs_.dispose(std::exchange(snapshot_.estimates, estimates));
            if (!snapshot_.sensitivity || (!snapshot_.sensitivity->hasMeasurements() && !jobs_.isBusy(Lane::Search))) {
                Sensitivity ranking = estimates->rankingOf(snapshot_.precisionToRank());
                snapshot_.sensitivity =
                    ranking.ranked.empty() ? nullptr : std::make_shared<const Sensitivity>(std::move(ranking));
            }
            emit changed();
        });
    });
}

void Document::measureSpeed() {
    if (!snapshot_.canMeasure() || !snapshot_.outcome || !isQuickToTime(project(), *snapshot_.plan())) return;
    start(Lane::Speed, "Timing", [this, outcome = snapshot_.outcome](Project& now, const Job& job) {
        try {
            if (const std::optional<Timing> timing = timeInRuntime(now, outcome->plan, job.progress))
                show(job, &Snapshot::timing, *timing);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Io) throw;  // a full temporary folder costs only this figure
        }
    });
}

void Document::measureTestSet() {
    if (!project_.testSet) return;
    start(Lane::Test, "Measuring on the test set", [this, outcome = snapshot_.outcome](Project& now, const Job& job) {
        Judged judged = now.evaluate(outcome->plan, job.progress);
        job.post([this, score = judged.score] {
            experiments_.noteUnseen(snapshot_.recipe, snapshot_.basis(), score);
            showHistory();
        });
        show(job, &Snapshot::evaluation, std::move(judged.evaluation), &Snapshot::isEvaluationStale);
    });
}

void Document::measureHoldout() {
    if (!snapshot_.outcome || !project().canMeasureHoldout(*snapshot_.plan())) return;
    start(Lane::Holdout, "Measuring on unseen samples", [this](Project& now, const Job& job) {
        job.post([this, score = now.measureHoldout(job.progress)] {
            const Score* seen = snapshot_.score.get();
            if (seen == nullptr || snapshot_.isScoreStale || seen->feeds() < snapshot_.run->records->feeds) return;
            snapshot_.unseenChange = std::make_shared<const UnseenChange>(UnseenChange::between(*seen, score));
            if (snapshot_.recipe.data.testSamples.empty())
                experiments_.noteUnseen(snapshot_.recipe, snapshot_.basis(), score, *snapshot_.unseenChange);
            showHistory();
        });
    });
}

void Document::compareWith(const Counterpart& counterpart) {
    if (std::exchange(snapshot_.counterpart, counterpart) != counterpart) snapshot_.comparison = nullptr;
    snapshot_.isComparisonStale = true;
    if (!snapshot_.run && counterpart.kind != Counterpart::Kind::Recipe && !jobs_.isBusy(Lane::Run))
        project_.samples ? run() : emit failed("comparing needs a run: choose samples, or open a capture");
    compare();
    emit changed();
}

void Document::compare() {
    std::shared_ptr<const Plan> plan(snapshot_.outcome, snapshot_.plan());
    if (!snapshot_.canMeasure() || !plan || !plan->changesAnything() || plan->isPending) plan = nullptr;
    if (!snapshot_.run || (snapshot_.counterpart.kind == Counterpart::Kind::Recipe && !plan)) {
        jobs_.drop(Lane::Compare);
        snapshot_.comparison = nullptr;
        return;
    }
    start(Lane::Compare, "Comparing", [this, plan, other = snapshot_.counterpart](Project& now, const Job& job) {
        const auto [first, second] = sidesOf(now, plan, other, job.progress);
        const auto publish = [&](Comparison soFar) {
            show(job, &Snapshot::comparison, std::move(soFar), &Snapshot::isComparisonStale);
        };
        CompareOptions options{.outputs = now.recipe.outputs,
                               .wantsPartial = [pace = Pace(1500)]() mutable { return pace.isDue(); },
                               .partial = publish};
        if (second.hasOtherSamples) options.ranges = plan ? plan.get() : first.plan.get();
        publish(ql::compare(first, second, now.engine, options, job.progress));
    });
}

void Document::startFirst(Lane lane, const QString& title, const Work& work) {
    start(lane, title, work);
    if (jobs_.isBusy(Lane::Test)) measureTestSet();
    if (jobs_.isBusy(Lane::Speed)) measureSpeed();
    if (jobs_.isBusy(Lane::Compare)) compare();
    if (jobs_.isBusy(Lane::Estimate)) estimateLosses();
    if (jobs_.isBusy(Lane::Holdout)) measureHoldout();
}

void Document::search(const QString& title, const Work& work) {
    if (!snapshot_.canMeasure()) return emit failed("choose samples, and let the run finish, first");
    startFirst(Lane::Search, title, work);
}

void Document::rankSensitivity(Precision precision) {
    search("Ranking", [this, precision](Project& now, const Job& job) {
        const auto publish = [&](const Sensitivity& soFar) { show(job, &Snapshot::sensitivity, soFar); };
        publish(now.sensitivity(precision, true, Ranking::ByMeasurement, paced(200, publish), job.progress));
    });
}

void Document::generate(const GenerateOptions& options) {
    startFirst(Lane::Generate, "Generating", [=, this](Project& now, const Job& job) {
        const auto publish = [&](const Generation& soFar) {
            show(job, &Snapshot::generation, soFar, &Snapshot::isGenerationStale);
        };
        publish(now.generate(options, false, paced(300, publish), job.progress).generation);
    });
}

void Document::measureRemedies() {
    if (snapshot_.gains || !snapshot_.canMeasure() || !snapshot_.outcome) return;
    snapshot_.gains = std::make_shared<const std::map<std::string, RemedyGain>>();
    startFirst(Lane::Remedies, "Trying remedies", [this, outcome = snapshot_.outcome](Project& now, const Job& job) {
        std::map<std::string, RemedyGain> gains;
        const auto publish = [&](const Finding& finding, const RemedyGain& gain) {
            gains[finding.sentence] = gain;
            show(job, &Snapshot::gains, gains);
        };
        now.measureRemedies(outcome->findings, publish, job.progress);
    });
}

void Document::tune(const TuneOptions& options) {
    snapshot_.tuning = nullptr;  // so that a search which fails does not leave the last one's verdict
    emit changed();
    search("Tuning",
           [this, options, pinned = experiments_.startOfSearch(snapshot_.recipe)](Project& now, const Job& job) {
               const auto publish = [&, before = std::exchange(now.recipe, pinned)](const Tuning& soFar) {
                   job.post([this, before, tuning = std::make_shared<const Tuning>(soFar), test = now.testSet] {
                       experiments_.noteSearched(*tuning);
                       if (test != project_.testSet) return;  // its verdict would rest on an earlier test set
                       snapshot_.tuning = tuning;
                       if (tuning->best && snapshot_.recipe.makesSameChoices(before))
                           edit("Tune", tuning->best->recipe);
                       emit changed();
                   });
               };
               publish(now.tune(options, publish, job.progress));
           });
}

void Document::explore() {
    search("Exploring", [this, pinned = experiments_.startOfSearch(snapshot_.recipe)](Project& now, const Job& job) {
        const auto publish = [&](const Attempt& attempt, const Recipe* from) {
            job.post(
                [this, attempt, test = now.testSet, parent = from != nullptr ? std::optional(*from) : std::nullopt] {
                    if (attempt.unseen && test != project_.testSet) return;  // it was judged on an earlier test set
                    experiments_.recordSearched(attempt, parent ? &*parent : nullptr);
                    undo_.resetClean();
                    showHistory();
                });
        };
        now.recipe = pinned;
        now.explore({}, publish, job.progress);
    });
}

void Document::readRangesBySample(TensorId tensor) {
    startFirst(
        Lane::BySample, "Running each sample", [this, tensor, open = snapshot_.open](Project& now, const Job& job) {
            job.post(
                [this, ranges = rangesBySample(now, *open, tensor, job.progress)] { emit rangesBySampleRead(ranges); });
        });
}

void Document::nameAttempt(int attempt, const QString& name) {
    experiments_.rename(attempt, name.toStdString());
    undo_.resetClean();
    showHistory();
}

}  // namespace ql
