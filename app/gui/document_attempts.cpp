// How a Document keeps the history of its attempts.
#include "app/gui/document.h"
#include "core/analysis/explore.h"

namespace ql {

Attempt Document::attemptOf(const Snapshot& now, const Plan& plan) {
    Attempt attempt = Attempt::of(now.recipe, plan, now.records());
    attempt.basis = now.basis();
    return attempt;
}

void Document::changeHistory(const std::function<void(History&)>& change) {
    History history = *snapshot_.history;
    change(history);
    snapshot_.history = std::make_shared<const History>(std::move(history));
    if (!undo_.isClean()) backUp(true);
    emit changed();
}

void Document::record(const Attempt& attempt) {
    const std::optional<Recipe> from = lastAttempt_;
    if (attempt.recipe.makesSameChoices(snapshot_.recipe)) lastAttempt_ = attempt.recipe;
    changeHistory([&](History& history) { history.record(attempt, from ? &*from : nullptr); });
}

void Document::noteUnseen(const Recipe& recipe, const Score& score, const std::optional<UnseenChange>& change) {
    const int place = snapshot_.history->find(recipe);
    if (place >= 0 && snapshot_.history->attempts[place].basis == snapshot_.basis())
        changeHistory([&](History& history) {
            history.attempts[place].unseen = Quality::of(score);
            history.attempts[place].unseenChange = change;
        });
}

void Document::nameAttempt(int attempt, const QString& name) {
    if (attempt >= std::ssize(snapshot_.history->attempts)) return;  // another model has opened since
    undo_.resetClean();
    changeHistory([&](History& history) { history.attempts[attempt].name = name.toStdString(); });
}

void Document::explore() {
    search("Exploring", [this, pinned = pinnedRecipe(), now = snapshot_, samples = samples_, test = testSet_](
                            WhatIf& whatIf, const Jobs::Context& job) {
        const auto publish = [&](const Attempt& attempt, const Recipe* from) {
            job.post([this, attempt, test, parent = from != nullptr ? std::optional(*from) : std::nullopt] {
                if (attempt.unseen && test != testSet_) return;  // it was judged on an earlier test set
                explored_.push_back(attempt.recipe);
                undo_.resetClean();
                changeHistory([&](History& history) { history.record(attempt, parent ? &*parent : nullptr); });
            });
        };
        ExploreOptions options;
        if (test) options.test = now.judging(samples.get(), test.get());
        ql::explore(whatIf, pinned, *now.run->planner, now.run->withoutHoldout.get(), options, publish, job.progress);
    });
}

}  // namespace ql
