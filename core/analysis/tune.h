// Searching for the cheapest recipe that is good enough. docs/analysis.md describes the search.
#pragma once

#include "core/analysis/cost.h"
#include "core/analysis/verdict.h"

namespace ql {

struct TuneOptions {
    Goal goal;
    std::vector<Precision> allowed{Precision::Int8, Precision::Fp32};
    Cost cost = Cost::Time;
    bool mayRaiseRecovery = true;
    RuntimeChoice runtime;        // for Cost::Measured
    std::optional<Judging> test;  // it has the last word on the verdict, and changes no recipe
};

/// The median times for one feed of a quantized model and of its source, run in turns.
struct Race {
    double milliseconds = 0, sourceMilliseconds = 0;

    /// By more than timing's noise.
    bool isFaster() const { return milliseconds < 0.97 * sourceMilliseconds; }
};

struct Trial {
    Recipe recipe;
    Score score;       // on the search's feeds
    double cost = 1;   // as a share of FP32's
    double share = 0;  // of the MACs, those in the recipe's base precision
    std::vector<NodeId> excluded;
    uint64_t bytes = 0;   // of its export, or slightly more; only where the goal is a size
    bool isIdle = false;  // its plan quantizes nothing
    std::string problem;  // why `export` would call its plan unfit to deploy; usually empty

    /// Takes `isIdle` and `problem` from the trial's plan.
    void inspect(const Plan& plan);
    /// Whether a search may give it as a quantized result.
    bool isUsable() const { return !isIdle && problem.empty(); }
};

/// A range that the search put in place of the calibrated one.
struct RangeChange {
    std::string tensor;
    Range before, after;
};

struct Tuning {
    TuneOptions options;
    std::vector<Trial> frontier;  // the cheapest first; none is both dearer and worse than another
    std::optional<Trial> best;    // once the search has ended: the cheapest that meets the goal, or else the nearest
    Verdict verdict = Verdict::Missed;
    std::string obstacle;                 // why the search ended without a best
    std::optional<Confirmation> heldOut;  // of the best, on feeds that neither the search nor its calibration saw
    std::optional<Confirmation> tested;   // of the best, on the test set
    bool wasRepeated = false;             // with a higher aim, since an earlier recipe missed the goal on those
    std::optional<Method> methodBefore;   // if the search chose another
    std::optional<Recovery> recoveryBefore;
    std::vector<RangeChange> ranges;
    std::optional<double> plainShare;  // what excluding layers one by one, the most sensitive first, would have kept
    size_t trials = 0;
    std::vector<NodeId> slower;  // layers that were measured to be slower when quantized, and so were not
    std::optional<Race> race;    // of the recipe that the search found; unless it is faster, `best` is FP32

    /// Unless another beats it. Returns whether it was added.
    bool addToFrontier(const Trial& trial, const std::function<bool(const Trial&, const Trial&)>& beats);
    /// Ends a search that has no usable trial. `problem` is that of one of its trials, or empty if all were idle.
    void endWithout(const std::string& problem);
    /// Ends a search with the model as it is. `idle` is a trial that quantizes nothing.
    void endInFp32(Trial idle);
    /// The verdict and its grounds, once the search has ended.
    std::string verdictSentence() const;
    /// What the runtime made of the recipe, once a search by measured times has ended.
    std::string speedSentence() const;
};

/// A recipe whose calibration records all that any trial of the search reads.
Recipe widestRecipe(const Recipe& recipe, const TuneOptions& options);

/// The recipe's rules are pinned: they stay, and win. The held-out feeds are scored with `withoutHoldout`, or if that
/// is null, with `planner`. `partial` sees the frontier as it grows. It fails if no recipe that it tries quantizes
/// anything and can be deployed.
Tuning tune(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout, const TuneOptions& options,
            const std::function<void(const Tuning&)>& partial = {}, const Progress& progress = {});

/// Like tune(), but it times nothing, leaves the test set alone, and may end without a best. With `measured`, the
/// allowed precisions are in the order in which to try them.
Tuning searchRecipes(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                     const TuneOptions& options, const MeasuredTimes* measured,
                     const std::function<void(const Tuning&)>& partial, const Progress& progress);

}  // namespace ql
