#include "core/project/experiments.h"

namespace ql {
namespace {

/// Removes one figure from every attempt, both on the samples and on the unseen ones.
template <class Figure>
void forgetFigure(History& history, std::optional<Figure> Quality::* figure) {
    for (Attempt& attempt : history.attempts)
        for (std::optional<Quality>* quality : {&attempt.quality, &attempt.unseen})
            if (*quality) ((**quality).*figure).reset();
}

}  // namespace

void Experiments::change(const std::function<void(History&)>& edit) {
    History history = *history_;
    edit(history);
    history_ = std::make_shared<const History>(std::move(history));
}

void Experiments::visit(const Recipe& recipe) {
    if (history_->find(recipe) >= 0) visited_ = recipe;
}

void Experiments::record(const Attempt& attempt, const Recipe& current) {
    change([&](History& history) { history.record(attempt, visited_ ? &*visited_ : nullptr); });
    if (attempt.recipe.makesSameChoices(current)) visited_ = attempt.recipe;
}

void Experiments::recordSearched(const Attempt& attempt, const Recipe* from) {
    searched_.push_back(attempt.recipe);
    change([&](History& history) { history.record(attempt, from); });
}

void Experiments::noteUnseen(const Recipe& recipe, const std::string& basis, const Score& score,
                             const std::optional<UnseenChange>& unseenChange) {
    const int place = history_->find(recipe);
    if (place < 0 || history_->attempts[place].basis != basis) return;
    change([&](History& history) {
        history.attempts[place].unseen = Quality::of(score);
        history.attempts[place].unseenChange = unseenChange;
    });
}

void Experiments::rename(size_t attempt, const std::string& name) {
    if (attempt < history_->attempts.size()) change([&](History& history) { history.attempts[attempt].name = name; });
}

void Experiments::forgetAccuracy() {
    change([](History& history) { forgetFigure(history, &Quality::accuracy); });
}

void Experiments::forgetUserMetric() {
    change([](History& history) { forgetFigure(history, &Quality::custom); });
}

void Experiments::forgetUnseen() {
    change([](History& history) { std::ranges::for_each(history.attempts, &Attempt::forgetUnseen); });
}

bool Experiments::wasSearched(const Recipe& recipe) const {
    return std::ranges::any_of(searched_, [&](const Recipe& each) { return each.makesSameChoices(recipe); });
}

void Experiments::noteSearched(const Tuning& tuning) {
    for (const Trial& trial : tuning.frontier)
        if (!wasSearched(trial.recipe)) searched_.push_back(trial.recipe);
    if (tuning.best) searched_.push_back(tuning.best->recipe);
}

Recipe Experiments::startOfSearch(const Recipe& current) {
    if (!wasSearched(current)) start_ = current;
    return start_.withFilesOf(current);
}

}  // namespace ql
