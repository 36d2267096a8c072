#pragma once

#include "core/analysis/attempts.h"
#include "core/analysis/tune.h"

namespace ql {

/// The history of the recipes that a user has tried, and the knowledge of which choices were the user's own.
class Experiments {
public:
    explicit Experiments(History history = {}) : history_(std::make_shared<const History>(std::move(history))) {}

    /// It is immutable. Each change makes a new one.
    const std::shared_ptr<const History>& history() const { return history_; }

    /// Notes that the user now looks at this recipe, so that the next attempt counts as made from it.
    void visit(const Recipe& recipe);
    /// Adds an attempt of the user's. `current` is the recipe that the user looks at.
    void record(const Attempt& attempt, const Recipe& current);
    /// Adds an attempt that Explore has made from another recipe, which may be null.
    void recordSearched(const Attempt& attempt, const Recipe* from);
    /// Gives the recipe's attempt a score on unseen samples, if its other figures are on this basis.
    void noteUnseen(const Recipe& recipe, const std::string& basis, const Score& score,
                    const std::optional<UnseenChange>& unseenChange = {});
    void rename(size_t attempt, const std::string& name);
    /// For when the labels have changed.
    void forgetAccuracy();
    /// For when that metric is replaced.
    void forgetUserMetric();
    /// For when the test set has changed.
    void forgetUnseen();

    /// Notes the recipes that a tuning has found, which do not count as the user's own choices.
    void noteSearched(const Tuning& tuning);
    /// The recipe for a new search to start from: `current`, unless an earlier search found that. It is then the recipe
    /// that the earlier search started from, since a search keeps the rules that it is given.
    Recipe startOfSearch(const Recipe& current);

private:
    void change(const std::function<void(History&)>& edit);
    bool wasSearched(const Recipe& recipe) const;

    std::shared_ptr<const History> history_;
    std::optional<Recipe> visited_;
    std::vector<Recipe> searched_;
    Recipe start_;
};

}  // namespace ql
