// Measures how much accuracy a quantized model has lost, by a task-level metric such as top-1 accuracy or perplexity.
#pragma once

#include "core/analysis/findings.h"
#include "core/metrics/metric.h"
#include "core/metrics/user_metric.h"
#include "core/task/measure.h"

namespace ql {

/// One sample, with the answers that the reference and the other run gave for it.
struct AnsweredSample {
    std::string name;
    SampleView sample;
    std::string label;  // the name of the true class; empty if the sample has no label
    Answers answers;
};

/// The texts of one sample.
struct Transcript {
    std::string name;
    std::optional<std::string> label;
    std::string reference, other;
};

struct Evaluation {
    bool isOfTestSet = false;
    Path source;                      // the path of the samples
    int64_t samples = 0;              // how many samples were judged
    Measure measure = Measure::Auto;  // the metric that was used; Auto if none fits the outputs
    std::string method;               // tells the user how the outputs were interpreted
    std::vector<Estimate> estimates;
    std::vector<AnsweredSample> worst;  // the samples that suffered most, the worst first
    std::vector<Finding> findings;
    /// Whether the confidence intervals count all rows of a feed as one sample, because they may not be independent.
    bool areFeedsPooled = false;
    std::vector<Transcript> transcripts;  // of every sample, if the measure is the word error rate

    /// Describes the set of samples, as in `872 test samples (dev.tsv)`.
    std::string setText() const;
    /// Returns the cells of a table: a header row, then one row for each estimate. `other` is the title of the column
    /// for the run that is compared with FP32.
    std::vector<std::vector<std::string>> rows(const std::string& other) const;
};

/// The samples to evaluate a model on, and the settings of the evaluation.
struct Judging {
    Samples samples;
    std::string outputs = "*";  // a glob that selects the scored outputs
    Measure measure = Measure::Auto;
    bool isTestSet = false;
    std::optional<Samples> calibration;  // if given, the samples are checked for overlap with these
    std::shared_ptr<UserMetric> metric;  // if given, it leads, and the built-in measure follows
};

/// Accumulates an Evaluation from the outputs of two runs, one feed at a time.
class Evaluator {
public:
    /// The model must outlive the evaluator. With `words`, a result of wordMetric(), no metric is chosen.
    Evaluator(const Model& model, Judging judging, std::unique_ptr<Metric> words = nullptr);

    /// Adds feed number `index`, with the reference's outputs in `expected` and the other run's in `got`. The first
    /// call chooses the metric, and throws if the user asked for a measure that does not fit the outputs.
    void add(size_t index, const Feed& feed, const std::vector<Tensor>& expected, const std::vector<Tensor>& got);
    /// Returns the chosen metric's Metric::leading, or null. A feed must have been added.
    std::shared_ptr<UserMetric> leadingMetric() const { return metric_ ? metric_->leading : nullptr; }
    /// Returns the evaluation of the feeds added so far. It reads the worst samples again in order to show them. If
    /// Judging::calibration is given, it also reads both sets of samples to look for overlap.
    /// `score` is of the same feeds, and gives the figures of the user's metric.
    Evaluation result(const Score& score = {}, const Progress& progress = {}) const;

private:
    /// One of the worst samples so far. `harm` is the result of Metric::add().
    struct Candidate {
        double harm;
        size_t feed, row;
        std::string label;
        Answers answers;
    };

    /// Returns the sample's name and its view, without any answers.
    AnsweredSample sampleAt(size_t feed, size_t row) const;
    /// Returns the sample's transcript, or the name of its class; empty if it has neither.
    std::string labelOf(const Observation& sample) const;
    void addUserMetric(const Score& score, Evaluation& evaluation) const;
    void chooseMetric(const Observation& first);
    void addSample(size_t index, size_t row, const Observation& sample);

    const Model& model_;
    Judging judging_;
    Scorer scorer_;
    std::vector<std::string> classNames_;
    bool hasChosen_ = false;
    std::unique_ptr<Metric> metric_;
    Measure measure_ = Measure::Auto;
    int64_t samples_ = 0, skipped_ = 0;
    size_t groups_ = 0;  // the number of independent groups of rows so far
    bool areFeedsPooled_ = false;
    std::vector<Candidate> worst_;
    std::vector<Transcript> transcripts_;
};

/// Runs the plan's model and its source model on all of the judging's samples, and compares their outputs.
std::pair<Score, Evaluation> evaluate(const Plan& plan, const Judging& judging, const Engine& engine,
                                      const Progress& progress = {});

}  // namespace ql
