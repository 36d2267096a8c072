// Synthetic inputs, for when the user supplies no samples.
#pragma once

#include "core/capture/capture.h"

namespace ql {

/// Generates a few feeds of seeded noise or random tokens, and checks that the model runs on them and that each float
/// output has some finite value. Such feeds reveal faults that occur for any input, such as an FP16 overflow or an
/// outlier channel, but say nothing about real ranges. `dims` gives sizes for symbolic dimensions. Several kinds of
/// input are tried; if the model accepts none, the first error is thrown.
Samples makeUpSamples(const ModelPtr& model, const std::map<std::string, int64_t>& dims, const Engine& engine,
                      const Progress& progress = {});

}  // namespace ql
