// The measures that a model's users go by. Each has a file of its own; docs/accuracy.md defines them.
#pragma once

#include "core/metrics/estimate.h"
#include "core/model/roles.h"
#include "core/samples/samples.h"

namespace ql {

/// One sample, or one feed of several. Outputs are plain, and invalid where they do not count.
struct Observation {
    Feed feed;
    std::vector<Tensor> expected, got;
    std::optional<int64_t> label;
    size_t group = 0;  // observations that are not known to be independent of each other share a number
};

/// What a measure is chosen from.
struct Evidence {
    const Model& model;
    const Roles& roles;
    const Samples& samples;
    const Observation& first;            // feed
    const std::vector<size_t>& outputs;  // those that count and hold floats
    const std::vector<std::string>& classNames;
    bool isAsked;  // by the user, so that names and doubts do not matter

    const Tensor& value(size_t output) const { return first.expected[output]; }
    std::string nameOf(size_t output) const { return model[model.outputs()[output]].name; }
    /// Whether the output's name has one of the words, in any letter case.
    bool says(size_t output, std::initializer_list<std::string_view> words) const;
    /// Whether the output's values come from one of these operators. See makerOf().
    bool isMadeBy(size_t output, std::initializer_list<std::string_view> ops) const;
};

struct Answers {
    Exhibit reference, other;
    std::string figure;  // how far apart they are
};

class Metric {
public:
    virtual ~Metric() = default;

    /// Of one sample. Returns how much it suffers, which only orders the samples; nothing if it cannot be judged.
    virtual std::optional<double> add(const Observation& sample) = 0;
    virtual Answers answersTo(const Observation& sample) const = 0;
    /// Once a sample has been judged.
    virtual std::vector<Estimate> estimates() const = 0;

    size_t output = 0;    // whose first axis has the samples
    std::string method;   // how the outputs were taken
    int64_t classes = 0;  // of a classifier
};

// Each is null unless the outputs fit it.
std::unique_ptr<Metric> classMetric(const Evidence& evidence);
std::unique_ptr<Metric> tokenMetric(const Evidence& evidence);
std::unique_ptr<Metric> cosineMetric(const Evidence& evidence);
std::unique_ptr<Metric> maskMetric(const Evidence& evidence);
std::unique_ptr<Metric> psnrMetric(const Evidence& evidence);
std::unique_ptr<Metric> soundMetric(const Evidence& evidence);
std::unique_ptr<Metric> boxMetric(const Evidence& evidence);

/// The first of its synonyms, or `class 7`.
std::string classText(const std::vector<std::string>& names, int64_t number);
/// `tench 93%`
std::string withPercent(const std::string& words, double share);

/// An output of [samples, channels, height, width], or with the channels last or left out, as the first. Invalid for
/// any other.
Tensor channelsFirst(const Tensor& value);

}  // namespace ql
