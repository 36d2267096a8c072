// The recipes that were tried on a model, each with what it cost and what it gave.
#pragma once

#include "core/analysis/cost.h"
#include "core/metrics/score_intervals.h"

namespace ql {

/// The figures of a score by which attempts are compared.
struct Quality {
    double decibels = 0;  // of the leading measure, as Score::decibels() gives them
    bool isOfTokens = false;
    std::optional<double> accuracy;  // from 0 to 1

    static Quality of(const Score& score);
    /// The KL divergence for tokens, and else the SQNR.
    double figure() const { return isOfTokens ? std::pow(10, -decibels / 10) : decibels; }
    /// `31.2 dB` or `KL 0.031`
    std::string figureText() const;
    /// `+3.1 dB`, or for tokens `KL ×0.49`; empty if either is exact or broken.
    std::string changeFrom(const Quality& before) const;
};

/// The median times for one feed of an export and of its source.
struct Timing {
    Runtime runtime = Runtime::OnnxRuntime;
    double milliseconds = 0, sourceMilliseconds = 0;
};

struct Attempt {
    Recipe recipe;  // its choices, without the files that it names
    std::string name;
    int parent = -1;  // the attempt that it was made from

    std::string basis;                         // see basisOf(); qualities on different ones cannot be compared
    std::optional<Quality> quality;            // on all the samples
    std::optional<Quality> unseen;             // on the test set, or else on the feeds that are held out
    std::optional<UnseenChange> unseenChange;  // where `unseen` is of the feeds that are held out
    bool isFit = true;                         // false if `export` would call it unfit to deploy
    uint64_t bytes = 0;                        // of its export; slightly more, until that is verified
    double share = 0;                          // of the MACs, those not in FP32
    double time = 1;                           // estimated, as a share of FP32's
    std::optional<Timing> timing;

    /// With its costs. `recipe` is the one that the plan was made from.
    static Attempt of(const Recipe& recipe, const Plan& plan, const Records* records);
    /// The test set's figure. For held-out feeds it is their change, since a quarter of the feeds has a figure of its
    /// own that cannot be compared with `quality`.
    std::string unseenText() const;
    void forgetUnseen() { std::tie(unseen, unseenChange) = std::pair(std::nullopt, std::nullopt); }
    /// In bytes, as a share of FP32's estimate, or in milliseconds. Nothing for a time that was not measured.
    std::optional<double> costIn(Cost cost) const;
};

/// A fingerprint of what a quality rests on: the FP32 run's outputs over the samples, and which of them count.
std::string basisOf(const Model& model, const Records& records, const std::string& outputs);

struct History {
    std::vector<Attempt> attempts;  // the oldest first

    /// The attempt that makes the same choices; -1 if there is none.
    int find(const Recipe& recipe) const;
    /// Adds the attempt, or gives its figures to the earlier one with its recipe. Returns its place.
    int record(Attempt attempt, const Recipe* from = nullptr);
    /// Those on this basis that are fit to deploy, and that no other beats in both quality and cost, the cheapest
    /// first.
    std::vector<int> frontier(Cost cost, const std::string& basis) const;
    /// Those on the frontier of any cost.
    std::set<int> bestTradeOffs(const std::string& basis) const;
    /// Against its parent; empty without one on its basis.
    std::string gainOf(int attempt) const;
};

}  // namespace ql
