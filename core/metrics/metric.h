// Task-level accuracy metrics, such as top-1 or IoU. Each has a source file of its own, and docs/accuracy.md defines
// them.
#pragma once

#include "core/metrics/estimate.h"
#include "core/samples/samples.h"
#include "core/task/evidence.h"

namespace ql {

/// What the two runs answered for one sample, in a form that can be shown to a person.
struct Answers {
    SampleView reference, other;
    std::string figure;  // how far apart the answers are, such as `IoU 93%`
};

class Metric {
public:
    virtual ~Metric() = default;

    /// Adds one sample. Returns a score of how much its answer got worse, which serves only to rank the samples, or
    /// nullopt if the sample cannot be judged.
    virtual std::optional<double> add(const Observation& sample) = 0;
    virtual Answers answersTo(const Observation& sample) const = 0;
    /// Returns the metric's results. At least one call of add() must have succeeded.
    virtual std::vector<Estimate> estimates() const = 0;

    size_t output = 0;    // the index of the judged output, whose first axis runs over the samples
    std::string method;   // tells the user how the outputs were interpreted
    int64_t classes = 0;  // the number of classes of a classifier; else 0
    /// The task's own figure, which leads the scores and the searches. It is null where KL or SQNR does that.
    std::shared_ptr<class UserMetric> leading;
};

// Each of these factories returns null if the model's outputs do not fit its metric.
std::unique_ptr<Metric> classMetric(const Evidence& evidence);
std::unique_ptr<Metric> tokenMetric(const Evidence& evidence);
std::unique_ptr<Metric> cosineMetric(const Evidence& evidence);
std::unique_ptr<Metric> maskMetric(const Evidence& evidence);
std::unique_ptr<Metric> psnrMetric(const Evidence& evidence);
std::unique_ptr<Metric> soundMetric(const Evidence& evidence);
std::unique_ptr<Metric> boxMetric(const Evidence& evidence);
std::unique_ptr<Metric> decisionMetric(const Evidence& evidence);
std::unique_ptr<Metric> ctcMetric(const Evidence& evidence);

/// The word error rate of the texts that `textOf` makes of the first output. `origin` tells the user where they come
/// from.
std::unique_ptr<Metric> wordMetric(std::function<std::string(const Tensor&)> textOf, const std::string& origin);

/// Returns a class's name, cut to the first of its comma-separated synonyms, or `class 7` if it has no name.
std::string classText(const std::vector<std::string>& names, int64_t number);
/// Appends a fraction as a percentage, as in `tench 93%`.
std::string withPercent(const std::string& words, double share);

}  // namespace ql
