// How a run's outputs compare with the reference's.
#pragma once

#include "core/metrics/divergence.h"
#include "core/metrics/sound_distance.h"
#include "core/samples/labels.h"
#include "kernels/difference.h"

namespace ql {

/// The sums over one feed from which intervals are made.
struct FeedScore {
    /// The sums of squares of an output's errors and of its reference.
    struct Energy {
        double noise = 0, signal = 0;
    };

    size_t index;
    double decibels;                   // the feed's own output SQNR
    double divergence;                 // the sum of its rows' KL divergences
    std::map<size_t, Energy> outputs;  // those that count, by their number
};

struct Score {
    std::vector<Difference> outputs;  // with a count of 0 for those that do not count
    std::vector<FeedScore> byFeed;
    uint64_t rows = 0, agreeing = 0;  // of a classifier: samples, and those whose greatest value kept its place
    uint64_t labelled = 0, right = 0, rightInReference = 0;
    Divergence divergence;
    SoundDistance sound;
    std::optional<size_t> waveform;  // the output that `sound` is of; its SQNR is of the clips that kept their length
    bool isOfTokens = false;         // its rows are tokens, and KL divergence is the measure that leads

    size_t feeds() const { return byFeed.size(); }
    /// The counted output with the least SQNR, if there is any.
    std::optional<size_t> worstOutput() const;
    std::optional<double> outputSqnr() const;
    std::optional<double> cosine() const;  // of that output
    // Shares, from 0 to 1.
    std::optional<double> agreement() const;
    std::optional<double> accuracy() const;
    std::optional<double> referenceAccuracy() const;

    /// The leading measure: KL divergence for tokens, or else the worst output's noise as a share of its signal.
    /// A waveform counts by its spectrum.
    double noise() const;
    /// More is better, and each 3 halve the noise or the KL divergence.
    double decibels(bool ofDivergence) const;

    void merge(const Score& other);
};

/// `output 31.2 dB, top-1 agrees 99.2%`: the figures that fit the model.
std::vector<std::string> scoreFigures(const Score& score);
/// Those, and the number of feeds that they rest on.
std::string scoreSentence(const Score& score, std::string_view separator = ", ");
std::string decibelText(double sqnr);   // 31.2 dB, exact or broken
std::string divergenceText(double kl);  // 0.0312, 0 or broken
/// The first of the figures, without its name if that is the SQNR.
std::string leadingFigure(const Score& score);

/// Knows which of a model's outputs count, and whether one of them holds class scores.
class Scorer {
public:
    /// The floating-point outputs that match the glob count, but for a decoder's cache under `*`. One that matches no
    /// output is refused.
    Scorer(const Model& model, const std::string& glob);

    /// `labels` has one for each sample of the feed, or none. Inputs that are not known may be invalid.
    void add(Score& score, size_t index, const std::vector<Tensor>& feed, const std::vector<Tensor>& expected,
             const std::vector<Tensor>& got, const Labels& labels = {}) const;
    bool counts(size_t output) const { return counts_[output]; }
    bool readsInputs() const { return roles_.logits.has_value(); }
    /// Warns of each output whose reference is not all finite, and refuses a score that has nothing else to rest on.
    void checkReference(const Score& score, const Progress& progress) const;

private:
    Roles roles_;
    std::vector<Value> outputs_;
    std::vector<bool> counts_;
    std::vector<bool> rulesOutClasses_, holdsSeparateScores_;
};

}  // namespace ql
