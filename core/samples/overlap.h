#pragma once

#include "core/samples/samples.h"

namespace ql {

struct Overlap {
    int64_t count = 0;
    std::string first;  // its name
};

/// Those of `samples` that the model gets exactly as it gets one of `others`, whatever their files and their padding.
Overlap overlapOf(const Model& model, const Samples& samples, const Samples& others, const Progress& progress);

}  // namespace ql
