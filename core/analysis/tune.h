// Searches for the cheapest recipe that meets a goal. docs/analysis.md describes the search.
#pragma once

#include "core/analysis/cost.h"
#include "core/analysis/verdict.h"

namespace ql {

struct TuneOptions {
    Goal goal;
    std::vector<Precision> allowed{Precision::Int8, Precision::Fp32};
    Cost cost = Cost::Time;
    bool mayRaiseRecovery = true;  // whether the search may try a higher level of recovery than the recipe's
    RuntimeChoice runtime;         // the runtime that is timed for Cost::Measured
    uint64_t otherBytes = 0;       // of the export's other model, if it has two; a goal of size is for both together
    std::optional<Judging> test;   // a test set; it can change the verdict, but never the chosen recipe
};

/// The median latencies, for one feed, of a quantized model and of its source model, which are run alternately.
struct LatencyPair {
    double milliseconds = 0, sourceMilliseconds = 0;

    /// Whether the quantized model is faster by more than 3%. A smaller gain may be timing noise.
    bool isFaster() const { return milliseconds < 0.97 * sourceMilliseconds; }
};

/// One recipe that a search has scored.
struct Trial {
    Recipe recipe;
    Score score;                   // on the feeds that the search uses, which exclude the held-out ones
    double cost = 1;               // as a fraction of FP32's
    double share = 0;              // the fraction of the MACs that are in the recipe's base precision
    std::vector<NodeId> excluded;  // the layers that the search moved to a higher precision
    uint64_t bytes = 0;            // the export's estimated size, which may be slightly high; set only for a size goal
    bool isIdle = false;           // true if the plan quantizes nothing
    std::string problem;           // why the `export` command would report the plan as unfit to deploy; usually empty

    /// Sets `isIdle` and `problem` from the plan that was made from `recipe`.
    void inspect(const Plan& plan);
    /// Whether a search may return this trial as a quantized result.
    bool isUsable() const { return !isIdle && problem.empty(); }
};

/// An activation range that the search chose in place of the calibrated one.
struct RangeChange {
    std::string tensor;
    Range before, after;
};

/// The result of a search, or its state so far.
struct Tuning {
    TuneOptions options;
    std::vector<Trial> frontier;  // the Pareto frontier of quality against cost, the cheapest first
    /// The cheapest trial that meets the goal, or else the one that comes closest. For a size goal, it is the most
    /// accurate trial that fits, or else the smallest. It is set only when the search ends.
    std::optional<Trial> best;
    Verdict verdict = Verdict::Missed;
    std::string obstacle;  // why the search ended without `best`
    /// The result of `best` on the held-out feeds, which the search did not use.
    std::optional<Confirmation> heldOut;
    std::optional<Confirmation> tested;  // the result of `best` on the test set
    /// Whether the search ran again with a stricter goal, because an earlier result missed it on the held-out feeds.
    bool wasRepeated = false;
    std::optional<Method> methodBefore;      // the recipe's calibration method, if the search changed it
    std::optional<Recovery> recoveryBefore;  // the recipe's level of recovery, if the search changed it
    std::vector<RangeChange> ranges;
    /// A baseline for comparison: the Trial::share that results from simply excluding layers, the most sensitive first,
    /// until the goal is met.
    std::optional<double> plainShare;
    size_t trials = 0;
    std::vector<NodeId> slower;  // the layers kept in FP32 because they were measured to be slower when quantized
    /// With Cost::Measured, the latency of the recipe that the search found. Unless that recipe is faster than the
    /// source model, `best` is FP32 instead.
    std::optional<LatencyPair> latencies;

    /// Adds the trial to the frontier unless a trial there beats it, and removes the trials that it beats. `beats(a,
    /// b)` tells whether `a` dominates `b`. Returns whether the trial was added.
    bool addToFrontier(const Trial& trial, const std::function<bool(const Trial&, const Trial&)>& beats);
    /// Ends a search that found no usable trial, by setting `obstacle`. `problem` is the Trial::problem of one of the
    /// trials, or empty if none of them quantized anything.
    void endWithout(const std::string& problem);
    /// Ends a search with the unquantized model as its result. `idle` is a trial that quantizes nothing.
    void endInFp32(Trial idle);
    /// Returns a sentence with the verdict and the evidence for it. The search must have ended.
    std::string verdictSentence() const;
    /// Returns a sentence on how fast the recipe ran in the runtime. The search must have used Cost::Measured, and have
    /// ended with `best`.
    std::string speedSentence() const;
};

/// Whether `best` recovery is worth a search's time: always for a model that is quick to solve, and otherwise only if
/// most of its MACs are in 4 bits. With 8-bit weights it gains a few tenths of a decibel.
bool mayGainFromBestRecovery(const Plan& plan, const Records* records);

/// Returns the recipe to calibrate with before a search. Its calibration records every statistic that a trial in any of
/// the allowed precisions needs.
Recipe calibrationRecipe(const Recipe& recipe, const TuneOptions& options);

/// Searches for the cheapest variant of `recipe` that meets the goal. The recipe's own rules are kept, and take
/// precedence over those that the search adds. `partial` is called as the frontier grows. Throws if no trial both
/// quantizes something and is fit to deploy.
///
/// The result is checked on the held-out feeds, with a plan from `withoutHoldout`, a planner that was calibrated
/// without those feeds. If it is null, `planner` is used instead.
Tuning tune(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout, const TuneOptions& options,
            const std::function<void(const Tuning&)>& partial = {}, const Progress& progress = {});

/// The search behind tune(). It does not time anything or use the test set, and where tune() would throw, it returns a
/// result without `best`. Cost::Measured needs `measured`, and `options.allowed` must then be in the order in which the
/// precisions are to be tried.
Tuning searchRecipes(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                     const TuneOptions& options, const MeasuredTimes* measured,
                     const std::function<void(const Tuning&)>& partial, const Progress& progress);

}  // namespace ql
