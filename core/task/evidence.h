// What the meaning of a model's outputs is inferred from.
#pragma once

#include <functional>
#include <span>
#include "core/task/annotations.h"
#include "core/task/roles.h"

namespace ql {

/// The inputs and both runs' outputs for one sample, or for a feed of several. `expected` holds the reference's
/// outputs, and `got` the other run's. Outputs are in plain layout, and those that are not scored are invalid tensors.
struct Observation {
    Feed feed;
    std::vector<Tensor> expected, got;
    std::optional<int64_t> label;
    size_t group = 0;  // observations that are not known to be independent of each other share a number
    Annotations annotations;
};

/// What is known about a model when its metric is chosen. Outputs are identified by their index among the model's.
struct Evidence {
    const Model& model;
    const Roles& roles;
    bool hasLabels;
    std::function<std::string(std::span<const int64_t> tokens)> decode;  // null unless the samples are text
    const Observation& first;                                            // the first feed, with its outputs
    const std::vector<size_t>& outputs;  // the indices of the scored outputs that hold floats
    const std::vector<std::string>& classNames;
    /// Whether the user asked for this metric. If so, hints from output names and plausibility checks are waived.
    bool isAsked;
    bool isOfStream = false;  // whether the samples are the chunks of clips

    const Tensor& value(size_t output) const { return first.expected[output]; }
    std::string nameOf(size_t output) const { return model[model.outputs()[output]].name; }
    /// Whether the output's name, in lower case, contains one of the words.
    bool nameContains(size_t output, std::initializer_list<std::string_view> words) const;
    /// Whether the output's values come from one of these operators. See makerOf().
    bool isProducedBy(size_t output, std::initializer_list<std::string_view> ops) const;
};

/// Slices one row out of each tensor whose first axis has length `rows`. Other tensors are returned whole.
std::vector<Tensor> rowOf(std::vector<Tensor> values, int64_t row, int64_t rows);

/// Converts an image-like output to float32 [samples, channels, height, width]. The output may have its channels first
/// or last, which is guessed from its shape, or have no channel axis. Returns an invalid tensor if it is empty, or not
/// of rank 3 or 4.
Tensor channelsFirst(const Tensor& value);

}  // namespace ql
