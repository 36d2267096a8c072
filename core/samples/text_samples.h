#pragma once

#include "core/samples/samples.h"
#include "core/text/tokenizer.h"

namespace ql {

/// The one that the settings name, or else the model's own.
Path tokenizerFileFor(const Model& model, const TextSettings& settings);

/// The most tokens that the model's config.json allows; 0 if that is not known.
int64_t contextLengthOf(const Model& model);

/// From a .txt file: a sample for each line that is not blank, or for each window of the running text.
Samples textSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress);

}  // namespace ql
