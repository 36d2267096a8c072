// How much a model has lost, by the measure that its users go by.
#pragma once

#include "core/analysis/findings.h"
#include "core/metrics/measure.h"
#include "core/metrics/metric.h"
#include "core/metrics/score.h"

namespace ql {

struct AnsweredSample {
    std::string name;
    Exhibit sample;
    std::string label;  // empty without one
    Answers answers;
};

struct Evaluation {
    bool isOfTestSet = false;
    std::string source;
    int64_t samples = 0;
    Measure measure = Measure::Auto;  // stays so if none fits
    std::string method;
    std::vector<Estimate> estimates;
    std::vector<AnsweredSample> worst;  // the worst first
    std::vector<Finding> findings;
    bool areFeedsPooled = false;  // the intervals take all the rows of a feed as one sample

    /// `872 test samples (dev.tsv)`
    std::string setText() const;
    /// A header, and a row for each estimate. `other` names the second run.
    std::vector<std::vector<std::string>> rows(const std::string& other) const;
};

/// Samples, and how to judge on them.
struct Judging {
    Samples samples;
    std::string outputs = "*";
    Measure measure = Measure::Auto;
    bool isTestSet = false;
    std::optional<Samples> calibration;  // that a test set must not overlap
};

/// Takes the outputs of two runs, a feed at a time.
class Evaluator {
public:
    /// The model must outlive it.
    Evaluator(const Model& model, Judging judging);

    /// A measure that was asked for, and that does not fit the outputs, is refused.
    void add(size_t index, const Feed& feed, const std::vector<Tensor>& expected, const std::vector<Tensor>& got);
    /// Reads the worst samples again, and for a test set, both sets.
    Evaluation result(const Progress& progress = {}) const;

private:
    struct Candidate {
        double harm;
        size_t feed, row;
        std::optional<int64_t> label;
        Answers answers;
    };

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
    size_t groups_ = 0;  // of rows, each independent of the others
    bool areFeedsPooled_ = false;
    std::vector<Candidate> worst_;
};

/// Runs the plan beside its source.
std::pair<Score, Evaluation> evaluate(const Plan& plan, const Judging& judging, const Engine& engine,
                                      const Progress& progress = {});

}  // namespace ql
