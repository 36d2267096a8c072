// Inputs for a model whose user gave no samples.
#pragma once

#include "core/capture/capture.h"

namespace ql {

/// A few feeds of seeded noise or random tokens on which the model runs and gives finite outputs. They show faults that
/// hold for any input, such as an FP16 overflow or a huge channel, but say nothing of ranges. `dims` has sizes of
/// symbolic dimensions. If the model takes none of the inputs that are tried, the error gives the first reason.
Samples makeUpSamples(const ModelPtr& model, const std::map<std::string, int64_t>& dims, const Engine& engine,
                      const Progress& progress = {});

/// Whether the error is of the model or its inputs, and not of the machine or of a user who cancels.
bool blamesInput(const Error& error);

/// Like calibrate(), on such feeds. Null if none can be made.
std::shared_ptr<const Records> calibrateWithoutSamples(const ModelPtr& model, const Recipe& recipe,
                                                       const std::map<std::string, int64_t>& dims, const Engine& engine,
                                                       const Progress& progress = {});

}  // namespace ql
