// A metric that leads the scores and the searches. Higher is better. It is one that the user has written in Python, as
// docs/python.md describes, or else a detector's own (box_score.h).
#pragma once

#include "core/metrics/score.h"
#include "core/samples/samples.h"

namespace ql {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

class UserMetric {
public:
    /// One run's outputs for one feed, and what else the user's function may ask for.
    struct Question {
        NamedTensors outputs;
        NamedTensors reference;  // FP32's outputs; empty unless the function takes them
        NamedTensors feed;       // the inputs and the arrays that came with them; empty unless the function takes them
        size_t index;            // the feed's number in its source
        std::string name;
        bool isOfTestSet;
        Annotations annotations;  // only for a metric that is built in
    };

    struct Answer {
        double figure = 0;                 // the feed's figure, unless the metric is of a whole set
        std::shared_ptr<const void> kept;  // else a handle on what the function collected from the feed
    };

    virtual ~UserMetric() = default;

    virtual Answer ask(const Question& question, const Progress& progress) = 0;
    /// Computes a metric of a whole set from the answers for some of its feeds.
    virtual double scoreOf(const std::vector<Answer>& answers, const Progress& progress) = 0;

    bool isBuiltIn() const { return estimateName != "custom"; }

    std::string estimateName = "custom";
    std::string title;
    bool isOfWholeSet = false;  // else the metric is the mean of a figure for each feed
    bool takesReference = false, takesFeed = false;
    bool tellsSetsApart = false;  // whether the function takes Question::isOfTestSet
};

/// Scores runs of one model on one set of samples by a UserMetric. The metric sees FP32's outputs for each feed once,
/// however many runs are scored.
class UserScorer {
public:
    /// The answers for one run so far, by the feed's index.
    using Answers = std::map<size_t, UserMetric::Answer>;

    UserScorer(std::shared_ptr<UserMetric> metric, ModelPtr model, Samples samples, bool isTestSet)
        : metric_(std::move(metric)), model_(std::move(model)), samples_(std::move(samples)), isTestSet_(isTestSet) {}

    const std::shared_ptr<UserMetric>& metric() const { return metric_; }
    /// `expected` holds FP32's outputs, and `got` those of the run.
    void add(Answers& answers, size_t index, const Feed& feed, const std::vector<Tensor>& expected,
             const std::vector<Tensor>& got, const Progress& progress);
    /// Puts the run's figures into its score. A metric of a whole set gets an interval only with `wantsInterval`, since
    /// that computes it many times over.
    void finish(const Answers& answers, bool wantsInterval, Score& score, const Progress& progress);

private:
    /// Returns the metric of these feeds in FP32, and in the run.
    std::pair<double, double> figuresOf(const std::vector<size_t>& feeds, const Answers& answers,
                                        const Progress& progress);

    std::shared_ptr<UserMetric> metric_;
    ModelPtr model_;
    Samples samples_;
    bool isTestSet_;
    Answers references_;
    std::map<std::vector<size_t>, double> referenceFigures_;  // of a metric of a whole set, by the feeds in the set
};

}  // namespace ql
