// How a Document's recipe changes, and what follows at once.

#include "app/gui/document.h"
#include "core/model/summary.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/statistics/work.h"
#include "core/quant/targets/target.h"
#include "views/wording.h"

namespace ql {
namespace {

std::shared_ptr<const Outcome> outcomeOf(const Snapshot& now, const Planner& planner) {
    Outcome outcome{planner.sketch(now.recipe)};
    outcome.findings = findingsOf(outcome.plan, now.records());
    outcome.weightBytes = weightBytes(outcome.plan.model);
    outcome.macShares = macShares(outcome.plan, macsOf(now.model(), now.records()));
    return std::make_shared<const Outcome>(std::move(outcome));
}

/// Why some of the nodes did not take the precision that they were given; empty if all that compute did.
QString refusalOf(const std::vector<NodeId>& nodes, const Snapshot& now) {
    std::vector<NodeId> refused = nodes;
    std::erase_if(refused, [&](NodeId id) {
        const Decision& decision = now.decisionOf(id);
        return decision.precision == decision.asked || (!decision.computes && nodes.size() > 1);
    });
    if (refused.empty()) return {};
    const Decision& last = now.decisionOf(refused.back());
    return qt(formatted(
        "{} cannot take {}: {}.{}", now.open->titles.nodes[refused.back()], nameOf(last.asked), last.note,
        refused.size() > 1 ? formatted(" Nor can {} more; the Note column of Layers says why.", refused.size() - 1)
                           : ""));
}

}  // namespace

class Document::Edit : public QUndoCommand {
public:
    Edit(Document& document, const QString& title, Recipe recipe)
        : QUndoCommand(title), document_(document), other_(std::move(recipe)) {}

    void redo() override { document_.applyRecipe(std::exchange(other_, document_.snapshot_.recipe)); }
    void undo() override { redo(); }

private:
    Document& document_;
    Recipe other_;
};

void Document::edit(const QString& title, const Recipe& recipe) {
    if (!recipe.makesSameChoices(snapshot_.recipe)) undo_.push(new Edit(*this, title, recipe));
}

void Document::applyRecipe(const Recipe& recipe) {
    snapshot_.recipe = recipe.withFilesOf(snapshot_.recipe);
    if (snapshot_.history->find(recipe) >= 0) lastAttempt_ = recipe;
    backUp(true);  // before anything computes with it
    requantize();
    if (snapshot_.recipe.quantizesAnything() && snapshot_.records() == nullptr && !jobs_.isBusy(Lane::Run)) run();
}

bool Document::selectsWholeModel() const {
    const Scopes& scopes = snapshot_.open->scopes;
    const int64_t drawn = scopes[Scopes::rootOf(kMainGraph)].size;
    const auto isDrawn = [&](NodeId id) { return scopes.of[id].valid() && scopes[scopes.of[id]].graph == kMainGraph; };
    return selection_.nodes.empty() || (drawn > 1 && std::ranges::count_if(selection_.nodes, isDrawn) == drawn);
}

void Document::setFormat(const Format& format) {
    const OpenModel& open = *snapshot_.open;
    toExplain_ = selectsWholeModel() ? std::vector<NodeId>() : selection_.nodes;
    edit("Set " + qt(format.title()),
         selectsWholeModel() ? withBaseFormat(snapshot_.recipe, format)
                             : withNodes(snapshot_.recipe, selection_.nodes, format, open.groups, open.labels));
}

void Document::setMethod(Method method) {
    Recipe recipe = snapshot_.recipe;
    recipe.calibration.method = method;
    edit("Change Method", recipe);
}

void Document::setTarget(Target target) {
    Recipe recipe = snapshot_.recipe;
    recipe.target = target;
    if (std::ranges::count(recipe.targetRules().blocks.sizes, recipe.block) == 0) recipe.block = 0;
    edit("Change Target", recipe);
}

void Document::setRecovery(Recovery recovery) {
    Recipe recipe = snapshot_.recipe;
    recipe.recovery = recovery;
    edit("Change Recovery", recipe);
}

void Document::setRange(TensorId tensor, std::optional<Range> range, bool isSmoothed) {
    Recipe recipe = snapshot_.recipe;
    const std::string& label = snapshot_.open->tensorLabels[tensor];
    recipe.ranges.erase(label);
    recipe.smoothedRanges.erase(label);
    if (range) (isSmoothed ? recipe.smoothedRanges : recipe.ranges)[label] = *range;
    edit(range ? "Set Range" : "Reset Range", recipe);
}

void Document::applyRemedy(const Finding& finding) {
    edit(qt(finding.remedy), remedied(snapshot_.recipe, finding, snapshot_.open->groups, snapshot_.open->labels));
}

void Document::recover() {
    measureEarly();
    jobs_.start(Lane::Recover, "Recovering accuracy", [this, now = snapshot_](const Jobs::Context& job) {
        plannerOf(now)->plan(now.recipe, job.progress);
        job.post([this] { requantize(); });
    });
}

void Document::dropMeasuring() {
    for (const Lane lane : {Lane::Recover, Lane::Score, Lane::Test, Lane::Compare, Lane::Holdout, Lane::Remedies})
        jobs_.drop(lane);
}

void Document::requantize() {
    dropMeasuring();
    jobs_.drop(Lane::Generate);
    snapshot_.gains = std::make_shared<const std::map<std::string, RemedyGain>>();  // none, until there is a plan
    snapshot_.isScoreStale = snapshot_.isEvaluationStale = snapshot_.isGenerationStale = true;
    snapshot_.isComparisonStale = snapshot_.isComparisonStale || snapshot_.counterpart.dependsOnRecipe();
    jobs_.start(Lane::Quantize, {}, [this, now = snapshot_](const Jobs::Context& job) {
        std::shared_ptr<const Outcome> outcome;
        const auto publish = [&] {
            job.post([this, outcome] {
                auto before = std::exchange(snapshot_.outcome, outcome);
                const bool isPending = outcome && outcome->plan.isPending;
                if (!isPending) snapshot_.gains = nullptr;
                isPending ? recover() : measure();
                emit changed();
                jobs_.dispose(std::move(before));
                if (jobs_.isBusy(Lane::Run) || isPending) return;  // either leads to another plan
                if (const QString refusal = refusalOf(std::exchange(toExplain_, {}), snapshot_); !refusal.isEmpty())
                    emit warned(refusal);
            });
        };
        try {
            require(now.open->hasWeights || !now.recipe.quantizesAnything(),
                    "a capture holds no weights to quantize; open the model first, and then the capture");
            outcome = outcomeOf(now, *plannerOf(now));
        } catch (...) {
            publish();  // so that no badge or figure of an earlier recipe remains
            throw;
        }
        publish();
        if (now.run && !outcome->plan.warnings.empty()) job.progress.warn(joinText(outcome->plan.warnings, "\n"));
    });
    emit changed();
}

}  // namespace ql
