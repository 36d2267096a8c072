#pragma once

#include "core/samples/raw_samples.h"
#include "core/text/tokenizer.h"

namespace ql {

/// The one that the settings name, or else the model's own.
Path tokenizerFileFor(const Model& model, const TextSettings& settings);

/// A sample for each line or row, or for each window of the running text.
RawSamples textSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress);

}  // namespace ql
