// How a project of an encoder and a decoder works with the part that is not its own.
#include "core/analysis/pair_evaluation.h"
#include "core/project/project.h"
#include "core/samples/decoder_steps.h"

namespace ql {

struct Project::OtherPart {
    Project project;
    std::shared_ptr<const Samples> sources;  // that its samples were made from
};

Samples Project::feedsFor(Samples sources, const Preparation& settings) const {
    if (!parts || model == parts->encoder) return sources;
    return decoderSteps(Seq2Seq(*parts, settings), std::move(sources), engine);
}

Samples Project::openSet(const SampleOptions& options, const Progress& progress) const {
    if (!parts || isRandomSource(options.source)) return ql::openSamples(model, options, progress);
    if (model == parts->decoder && kindOf(*parts->encoder, options.source, progress) == SampleKind::Arrays) {
        try {
            return ql::openSamples(model, options, progress);
        } catch (const Error& error) {
            if (!isCausedByInput(error)) throw;  // else they are not the decoder's own arrays, and may be the encoder's
        }
    }
    require(options.batch == 1, "an encoder and a decoder read one sample at a time, so leave out --batch");
    SampleOptions forEncoder = options;
    forEncoder.hasTextLabels = true;
    return feedsFor(ql::openSamples(parts->encoder, forEncoder, progress), options.preparation);
}

std::shared_ptr<const Samples> Project::sourcesOf(const std::shared_ptr<const Samples>& set) const {
    if (!parts || !set || set->isRandom) return nullptr;
    return model == parts->encoder ? set : set->sources;
}

bool Project::hasLabels() const {
    const std::shared_ptr<const Samples> set = sourcesOf(samples) ? sourcesOf(samples) : samples;
    return set && (set->labelsOf || (set->annotationsOf && !set->labelFile.empty()));
}

Project& Project::otherPart() const {
    const Part part = otherThan(recipe.data.part);
    const ModelPtr other = parts.value_or(ModelPair())[part];
    std::shared_ptr<OtherPart>& known = *otherPart_;
    const bool isCurrent = known && known->project.model == other && known->sources == sourcesOf(samples) &&
                           known->project.engine.device == engine.device && known->project.recipe.task == recipe.task;
    if (!isCurrent) {
        const auto fresh = std::make_shared<OtherPart>(OtherPart{.sources = sourcesOf(samples)});
        Project& project = fresh->project;
        project.model = other;
        project.parts = parts;
        project.recipe = recipe.forPart(part);
        project.engine = engine;
        project.feeding = feeding;
        if (fresh->sources)
            project.samples = std::make_shared<const Samples>(project.feedsFor(*fresh->sources, recipe.task));
        known = fresh;
    }
    known->project.recipe = recipe.forPart(part);
    return known->project;
}

std::optional<Judging> Project::judgingOfPair(const Progress& progress) const {
    const std::shared_ptr<const Samples> sources = sourcesOf(testSet ? testSet : samples);
    if (!sources) return std::nullopt;
    Judging pair{*sources, "*", recipe.task.measure, testSet != nullptr};
    if (testSet && sourcesOf(samples)) pair.calibration = *sourcesOf(samples);
    pair.metric = userMetric(progress);
    return pair;
}

PairRunner Project::runnersOf(const Plan* plan, const std::function<RunModel(const Model&, const Plan*)>& make,
                              const Progress& progress) const {
    const RunModel own = make(*model, plan);
    if (!parts) return {.decoder = own};
    Project& other = otherPart();
    const std::optional<Plan> theirs = plan != nullptr ? std::optional(other.planQuietly(progress)) : std::nullopt;
    const RunModel second = make(*other.model, theirs ? &*theirs : nullptr);
    return model == parts->encoder ? PairRunner{own, second} : PairRunner{second, own};
}

Judged Project::evaluatePair(const Plan& plan, const Judging& pair, const Progress& progress) const {
    const auto inEngine = [&](const Model& source, const Plan* made) {
        return runnerFor(made != nullptr ? made->model : source, engine, progress);
    };
    const bool isQuantized = plan.changesAnything() || otherPart().recipe.quantizesAnything();
    PairEvaluation result =
        ql::evaluatePair(Seq2Seq(parts.value_or(ModelPair()), recipe.task), runnersOf(nullptr, inEngine, progress),
                         isQuantized ? runnersOf(&plan, inEngine, progress) : PairRunner(), pair, progress);
    return {std::move(result.score), std::move(result.evaluation)};
}

void Project::pinOtherPart(const Progress& progress) {
    if (!parts) return;
    recipe = recipe.forPart(recipe.data.part);
    progress.warn(formatted("the search measures the {} alone, and the {} stays in {}; --part chooses the other",
                            nameIn(kPartNames, recipe.data.part), nameIn(kPartNames, otherThan(recipe.data.part)),
                            nameOf(recipe.otherPart.front().base)));
}

}  // namespace ql
