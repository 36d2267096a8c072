// Task-level accuracy metrics, such as top-1 or IoU. Each has a source file of its own, and docs/accuracy.md defines
// them.
#pragma once

#include "core/metrics/estimate.h"
#include "core/model/roles.h"
#include "core/samples/samples.h"

namespace ql {

/// The inputs and both runs' outputs for one sample, or for a feed of several. `expected` holds the reference's
/// outputs, and `got` the other run's. Outputs are in plain layout, and those that are not scored are invalid tensors.
struct Observation {
    Feed feed;
    std::vector<Tensor> expected, got;
    std::optional<int64_t> label;
    size_t group = 0;  // observations that are not known to be independent of each other share a number
};

/// What is known about a model when its metric is chosen. Outputs are identified by their index among the model's.
struct Evidence {
    const Model& model;
    const Roles& roles;
    const Samples& samples;
    const Observation& first;            // the first feed, with its outputs
    const std::vector<size_t>& outputs;  // the indices of the scored outputs that hold floats
    const std::vector<std::string>& classNames;
    /// Whether the user asked for this metric. If so, hints from output names and plausibility checks are waived.
    bool isAsked;

    const Tensor& value(size_t output) const { return first.expected[output]; }
    std::string nameOf(size_t output) const { return model[model.outputs()[output]].name; }
    /// Whether the output's name, in lower case, contains one of the words.
    bool nameContains(size_t output, std::initializer_list<std::string_view> words) const;
    /// Whether the output's values come from one of these operators. See makerOf().
    bool isProducedBy(size_t output, std::initializer_list<std::string_view> ops) const;
};

/// What the two runs answered for one sample, in a form that can be shown to a person.
struct Answers {
    Exhibit reference, other;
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
};

// Each of these factories returns null if the model's outputs do not fit its metric.
std::unique_ptr<Metric> classMetric(const Evidence& evidence);
std::unique_ptr<Metric> tokenMetric(const Evidence& evidence);
std::unique_ptr<Metric> cosineMetric(const Evidence& evidence);
std::unique_ptr<Metric> maskMetric(const Evidence& evidence);
std::unique_ptr<Metric> psnrMetric(const Evidence& evidence);
std::unique_ptr<Metric> soundMetric(const Evidence& evidence);
std::unique_ptr<Metric> boxMetric(const Evidence& evidence);

/// Returns a class's name, cut to the first of its comma-separated synonyms, or `class 7` if it has no name.
std::string classText(const std::vector<std::string>& names, int64_t number);
/// Appends a fraction as a percentage, as in `tench 93%`.
std::string withPercent(const std::string& words, double share);

/// Converts an image-like output to float32 [samples, channels, height, width]. The output may have its channels first
/// or last, which is guessed from its shape, or have no channel axis. Returns an invalid tensor if it is empty, or not
/// of rank 3 or 4.
Tensor channelsFirst(const Tensor& value);

}  // namespace ql
