// How a Document's recipe changes, and what follows at once.

#include "app/gui/document.h"
#include "core/quant/recipe/edits.h"
#include "views/wording.h"

namespace ql {
namespace {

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
    experiments_.visit(recipe);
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

void Document::setRange(TensorId tensor, std::optional<Range> range, bool isSmoothed) {
    Recipe recipe = snapshot_.recipe;
    const std::string& label = snapshot_.open->tensorLabels[tensor];
    recipe.ranges.erase(label);
    recipe.smoothedRanges.erase(label);
    if (range) (isSmoothed ? recipe.smoothedRanges : recipe.ranges)[label] = *range;
    edit(range ? "Set Range" : "Reset Range", recipe);
}

void Document::requantize() {
    outdate(Input::Recipe);
    snapshot_.gains = std::make_shared<const std::map<std::string, RemedyGain>>();  // none, until there is a plan
    snapshot_.timing = nullptr;
    snapshot_.isScoreStale = snapshot_.isEvaluationStale = snapshot_.isGenerationStale = true;
    snapshot_.isComparisonStale = snapshot_.isComparisonStale || snapshot_.counterpart.dependsOnRecipe();
    start(Lane::Quantize, {}, [this](Project& now, const Job& job) {
        std::shared_ptr<const Outcome> outcome;
        const auto publish = [&] {
            job.post([this, outcome] {
                auto before = std::exchange(snapshot_.outcome, outcome);
                const bool isPending = outcome && outcome->plan.isPending;
                if (!isPending) snapshot_.gains = nullptr;
                isPending ? solve() : measure();
                emit changed();
                jobs_.dispose(std::move(before));
                if (jobs_.isBusy(Lane::Run) || isPending) return;  // either leads to another plan
                if (const QString refusal = refusalOf(std::exchange(toExplain_, {}), snapshot_); !refusal.isEmpty())
                    emit warned(refusal);
            });
        };
        try {
            outcome = std::make_shared<const Outcome>(now.sketch());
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
