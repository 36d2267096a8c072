// Compares a run's outputs with those of a reference run, which is usually the FP32 model's.
#pragma once

#include "core/metrics/divergence.h"
#include "core/metrics/estimate.h"
#include "core/metrics/sound_distance.h"
#include "core/samples/labels.h"
#include "kernels/difference.h"

namespace ql {

/// The sums over one feed, from which confidence intervals are computed.
struct FeedScore {
    /// The sums of squares of an output's errors (`noise`) and of its reference values (`signal`).
    struct Energy {
        double noise = 0, signal = 0;
    };

    size_t index;                      // the feed's index in its set of samples
    double decibels;                   // the output SQNR of this feed alone
    double divergence;                 // the sum of the KL divergences of the feed's rows
    std::map<size_t, Energy> outputs;  // the scored outputs, by their index among the model's
    /// The user's metric for this feed, in the reference and in the run; absent unless it has a figure for each feed.
    std::optional<std::pair<double, double>> custom;
};

/// Orders scores, the better one later: by how much of the user's metric is lost, and among equals by decibels. A gain
/// over FP32 is taken for chance, and counts as no loss.
struct Rank {
    Rank(const std::optional<Estimate>& custom, double quality);

    double change = 0;  // never above 0
    double decibels;

    auto operator<=>(const Rank&) const = default;
};

/// The differences between the outputs of a run and of its reference, pooled over feeds.
///
/// Scores are ranked by their "leading measure". It is the KL divergence for a language model's token logits, and
/// otherwise the SQNR of the worst output.
struct Score {
    std::vector<Difference> outputs;  // one for each model output; its count is 0 if it is not scored
    std::vector<FeedScore> byFeed;
    /// The number of rows of class scores, which are samples or tokens, and how many of them have the same top-1 class
    /// as in the reference.
    uint64_t rows = 0, agreeing = 0;
    /// The number of rows that have a label, and how many of them this run and the reference classify correctly.
    uint64_t labelled = 0, right = 0, rightInReference = 0;
    Divergence divergence;
    SoundDistance sound;
    /// The index of the output that `sound` measures. That output's entry in `outputs` covers only the clips whose
    /// length equals the reference's.
    std::optional<size_t> waveform;
    /// Whether the rows are a language model's tokens, which makes KL divergence the leading measure.
    bool isOfTokens = false;
    std::optional<Estimate> custom;  // the user's metric, or else a detector's own; merge() leaves it alone

    size_t feeds() const { return byFeed.size(); }
    /// Returns the index of the scored output with the lowest SQNR, or nullopt if no output was scored.
    std::optional<size_t> worstOutput() const;
    std::optional<double> outputSqnr() const;  // of the worst output, in dB
    std::optional<double> cosine() const;      // the cosine similarity of the worst output
    // These three are fractions from 0 to 1. They are nullopt without class scores, and the accuracies also without
    // labels.
    std::optional<double> agreement() const;
    std::optional<double> accuracy() const;
    std::optional<double> referenceAccuracy() const;

    /// Returns the leading measure on a linear scale, where lower is better: the KL divergence for tokens, and
    /// otherwise the worst output's ratio of noise power to signal power. A waveform is compared by its mel
    /// spectrogram.
    double noise() const;
    /// Returns -10 log10 of the KL divergence if `ofDivergence` is set and the score has one. Otherwise returns the
    /// worst output's SQNR, where a waveform is compared by its mel spectrogram. Higher is better, and a gain of 3 dB
    /// halves the noise or the KL divergence.
    double decibels(bool ofDivergence) const;

    void merge(const Score& other);
};

/// Formats the figures that apply to this kind of model, one in each string, such as `output 31.2 dB` and `top-1 agrees
/// 99.2%`.
std::vector<std::string> scoreFigures(const Score& score);
/// Joins scoreFigures() and the number of feeds into one line.
std::string scoreSentence(const Score& score, std::string_view separator = ", ");
std::string decibelText(double sqnr);   // `31.2 dB`; `exact` for +infinity; `broken` for -infinity or NaN
std::string divergenceText(double kl);  // `0.0312`; `broken` if it is not finite
/// Formats the leading measure, as in `31.2 dB` or `KL 0.031`.
std::string leadingFigure(const Score& score);

/// Accumulates a Score feed by feed. It decides which of a model's outputs are scored, and whether one of them holds
/// class scores, token logits or a waveform.
class Scorer {
public:
    /// Scores the floating-point outputs whose names match the glob. The glob `*` leaves out a decoder's key-value
    /// cache. Throws if any other glob matches no output.
    Scorer(const Model& model, const std::string& glob);

    /// Adds feed number `index` to `score`. `expected` holds the reference's outputs, and `got` the other run's.
    /// `labels` has one label for each sample of the feed, or is empty. Inputs whose values are not known may be
    /// invalid tensors in `feed`.
    void add(Score& score, size_t index, const std::vector<Tensor>& feed, const std::vector<Tensor>& expected,
             const std::vector<Tensor>& got, const Labels& labels = {}) const;
    /// Whether the glob selects the output with this index.
    bool counts(size_t output) const { return counts_[output]; }
    /// Whether add() reads the feed's values, as it does for a language model's tokens and attention mask.
    bool readsInputs() const { return roles_.logits.has_value(); }
    /// Warns about each output that has NaN or infinite values in the reference. Throws instead if the reference has no
    /// finite value in any scored output.
    void checkReference(const Score& score, const Progress& progress) const;

private:
    Roles roles_;
    std::vector<Value> outputs_;
    std::vector<bool> counts_;
    std::vector<bool> rulesOutClasses_, holdsSeparateScores_;
};

}  // namespace ql
