#include "core/analysis/checked_export.h"

#include "core/capture/capture_reader.h"
#include "core/capture/made_up_samples.h"
#include "core/deploy/trial_run.h"
#include "core/model/fixed_noise.h"
#include "core/quant/emit/export.h"
#include "core/quant/emit/fix_shapes.h"
#include "core/quant/targets/target.h"
#include "kernels/buffer_pool.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

/// Returns the leading feeds, at most 16, for which the capture stores the values of every input. Returns nullopt if
/// there are none.
std::optional<Samples> keptFeedsOf(const Path& capture, const ModelPtr& model) {
    constexpr size_t kMostFeeds = 16;
    const CaptureReader reader(capture, model);
    const std::vector<TensorId> inputs = model->inputs();
    std::vector<Feed> feeds;
    std::vector<std::string> names;
    for (const CapturedFeed& each : reader.header().feeds) {
        if (feeds.size() == kMostFeeds ||
            !std::ranges::all_of(inputs, [&](TensorId id) { return reader.keeps(id, each.index); }))
            break;
        Feed& feed = feeds.emplace_back();
        for (const TensorId id : inputs) feed.push_back(reader.values(id, each.index).at(0).to(model->typeOf(id)));
        names.push_back(each.source);
    }
    if (feeds.empty()) return std::nullopt;
    return Samples{feeds.size(), [feeds](size_t index) { return feeds[index]; },
                   [names](size_t index) { return names[index]; }, reader.header().isRandom};
}

class ExportChecker {
public:
    ExportChecker(const Plan& plan, Planner& planner, const ExportEvidence& evidence, const Progress& progress)
        : plan_(plan),
          source_(*plan.source),
          planner_(planner),
          evidence_(evidence),
          engine_(planner.engine()),
          progress_(progress),
          runtime_(runtimeFor(plan.recipe.target)) {}

    CheckedExport exportTo(const ExportFile& file) {
        if (plan_.changesAnything()) {
            const std::optional<Problem> obstacle = findSamples();
            static_cast<PlanCheck&>(result_) = judgePlan(plan_, planner_, samples_ ? &*samples_ : nullptr, progress_);
            if (obstacle) result_.problems.push_back(*obstacle);
        }
        result_.bytes =
            exportModel(plan_, file, evidence_.samples, progress_, std::bind_front(&ExportChecker::tryFile, this));
        result_.isFit = !plan_.hasFatalProblem() && result_.problems.empty();
        return std::move(result_);
    }

private:
    /// Chooses the samples for the check. Returns a problem if there are none, and the source model fails on made-up
    /// inputs.
    std::optional<Problem> findSamples() {
        if (evidence_.samples != nullptr) {
            samples_ = *evidence_.samples;
        } else if (planner_.records() != nullptr && planner_.records()->samples) {
            samples_ = *planner_.records()->samples;
        } else if (!evidence_.capture.empty()) {
            samples_ = keptFeedsOf(evidence_.capture, plan_.source);
        }
        try {
            if (!samples_) samples_ = makeUpSamples(plan_.source, evidence_.dims, engine_, progress_);
            return std::nullopt;
        } catch (const Error& error) {
            if (!isCausedByInput(error)) throw;
            return Problem{"not-run",
                           {},
                           formatted("The export has not been run, so nothing shows that it works. Give samples, or "
                                     "the open sizes with --dim. On made-up inputs, the source fails: {}.",
                                     error.what())};
        }
    }

    /// Whether the file is worth running, and a runtime on this CPU can be expected to accept it.
    bool canBeTried() const {
        const TargetRules& target = plan_.recipe.targetRules();
        const bool needsGpu = plan_.countIn(Precision::Bf16) > 0 && !target.simulates(DType::BFloat16);
        return plan_.changesAnything() && std::ranges::count(plan_.problems, "target-refusal", &Problem::kind) == 0 &&
               (runtime_ == Runtime::OpenVino || (target.loadsInOrt && !needsGpu));
    }

    /// Returns the first feed, or a made-up one if the export's fixed sizes rule that out.
    std::optional<Feed> feedToTry() {
        if (!samples_) return std::nullopt;
        Feed first = samples_->read(0);
        if (plan_.recipe.dims.empty()) return first;
        Model fixed = source_;
        fixDimensions(fixed, plan_.recipe.dims);
        if (fitsInputs(fixed, first)) return first;
        samples_ = makeUpSamples(plan_.source, sizesFor(source_, plan_.recipe.dims), engine_, progress_);
        return samples_->read(0);
    }

    /// Runs the written file on the first feed in the target's runtime, before the file is moved to its final path.
    void tryFile(const Path& file, uint64_t bytes) {
        if (!canBeTried()) return;
        const std::string_view title = titleOf(runtime_);
        if (bytes > memoryLimit() / 4)
            return progress_.warn(
                formatted("there is too little memory to run the export in {} now; `verify` does", title));
        progress_.report(formatted("Running it in {}", title), 0, 0);
        releaseIdleBuffers();  // the runtime needs the memory
        const std::optional<Feed> feed = feedToTry();
        const auto tryOut = [&](const Model& model, const Path& path, uint64_t size) {
            return tryInRuntime(runtime_, model, path, size, feed ? &*feed : nullptr, progress_);
        };
        const TrialRun trial = tryOut(plan_.model, file, bytes);
        if (trial.version.empty())
            return progress_.warn(
                formatted("the export has run in the preview, but not in {}: {}", title, trial.refusal));
        const auto trySource = [&] {
            return source_.path.empty() ? TrialRun{.refusal = "it has no file"}
                                        : tryOut(source_, source_.path, source_.fileBytes);
        };
        if (!trial.refusal.empty()) {
            if (trySource().refusal.empty())
                unsupported("the source runs in {}, but its export would not. {}", title, trial.refusal);
            result_.problems.push_back(
                {"target-refusal",
                 {},
                 formatted("{} runs neither the source nor the export. {}", title, trial.refusal)});
            return;
        }
        if (!feed) return;
        result_.runtime = formatted("{} {}", title, trial.version);
        if (result_.problems.empty() && !plan_.hasFatalProblem()) compareWithPreview(*feed, trial.outputs, trySource);
    }

    /// Reports a problem if the output is ruined in the runtime, and is far worse there than both the preview and the
    /// runtime's own run of the source model. A faulty kernel or fusion in the runtime can cause that.
    void compareWithPreview(const Feed& feed, const std::vector<Tensor>& deployed,
                            const std::function<TrialRun()>& trySource) {
        constexpr double kFarWorse = 10;  // a ratio of Score::noise() values
        // A model with random operators cannot be compared, since the runtime draws different random numbers.
        if (Model copy = source_; fixNoise(copy)) return;
        const Engine engine = engine_.forOnePass(feed);
        const std::vector<Tensor> expected = Session(source_, engine).run(feed, {}, progress_);
        const auto scoreOf = [&](std::vector<Tensor> got) {
            // Skip outputs whose shapes differ. The number of boxes that a detector finds, say, may differ by chance.
            for (size_t i = 0; i < got.size(); ++i)
                if (got[i].valid() && got[i].shape() != expected[i].shape()) got[i] = {};
            Score score;
            Scorer(source_, plan_.recipe.outputs).add(score, 0, feed, expected, got);
            return score;
        };
        const Score score = scoreOf(deployed);
        const NoiseLimits limits = limitsOf(plan_, score);
        if (!limits.isRuined(score, 0)) return;
        const Score preview = scoreOf(Session(plan_.model, engine).run(feed, {}, progress_));
        if (score.noise() <= kFarWorse * preview.noise()) return;
        if (const TrialRun sourceRun = trySource();
            !sourceRun.refusal.empty() || score.noise() <= kFarWorse * scoreOf(sourceRun.outputs).noise())
            return;
        result_.problems.push_back(
            {"ruined-output",
             {},
             formatted("The output is ruined in {}: on {}, it has {} where the preview has {}. `verify` shows which "
                       "kernels it uses.",
                       result_.runtime, samples_->describe(0), leadingFigure(score), leadingFigure(preview))});
    }

    const Plan& plan_;
    const Model& source_;
    Planner& planner_;
    const ExportEvidence& evidence_;
    const Engine& engine_;
    const Progress& progress_;
    Runtime runtime_;
    std::optional<Samples> samples_;
    CheckedExport result_;
};

}  // namespace

CheckedExport exportAndCheck(const Plan& plan, const ExportFile& file, Planner& planner, const ExportEvidence& evidence,
                             const Progress& progress) {
    return ExportChecker(plan, planner, evidence, progress).exportTo(file);
}

}  // namespace ql
