#pragma once

#include "core/samples/samples.h"

namespace ql {

struct Overlap {
    int64_t count = 0;
    std::string first;  // the name of the first shared sample
};

/// Counts the samples of `samples` that also occur in `others`. Samples are compared by the values that the model
/// receives, ignoring padding, so it does not matter which files they came from.
Overlap overlapOf(const Model& model, const Samples& samples, const Samples& others, const Progress& progress);

}  // namespace ql
