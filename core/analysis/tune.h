// Searching for the cheapest recipe that is good enough. docs/analysis.md describes the search.
#pragma once

#include "core/analysis/cost.h"
#include "core/analysis/what_if.h"

namespace ql {

struct Goal {
    enum class Kind : uint8_t { Sqnr, Agreement, Drop };

    Kind kind = Kind::Sqnr;
    double limit = 30;  // the least dB, the least percent, or the most points of accuracy

    /// The score's figure of this kind. Refuses a score that has none.
    double figureOf(const Score& score) const;
    /// Negative if the score falls short.
    double marginOf(const Score& score) const {
        return kind == Kind::Drop ? limit - figureOf(score) : figureOf(score) - limit;
    }
};

struct TuneOptions {
    Goal goal;
    std::vector<Precision> allowed{Precision::Int8, Precision::Fp32};
    Cost cost = Cost::Time;
};

struct Trial {
    Recipe recipe;
    Score score;       // on the search's feeds
    double cost = 1;   // as a share of FP32's
    double share = 0;  // of the MACs, those in the recipe's base precision
    std::vector<NodeId> raised;
};

struct Tuning {
    TuneOptions options;
    std::vector<Trial> frontier;  // the cheapest first; none is both dearer and worse than another
    std::optional<Trial> best;    // once the search has ended: the cheapest that meets the goal, or else the nearest
    bool isMet = false;
    std::optional<Score> unseen;  // of the best, on the feeds that the search did not use
    bool wasRepeated =
        false;  // on all feeds, since those pulled the first recipe under the goal; `unseen` is that one's
    std::optional<double> plainShare;  // what raising units one by one, the most sensitive first, would have kept
    size_t trials = 0;
};

/// The recipe's rules are pinned: they stay, and win. `partial` sees the frontier as it grows.
Tuning tune(WhatIf& whatIf, const Recipe& recipe, const Records* records, const TuneOptions& options,
            const std::function<void(const Tuning&)>& partial = {}, const Progress& progress = {});

}  // namespace ql
