#pragma once

#include "core/samples/raw_samples.h"
#include "core/text/tokenizer.h"

namespace ql {

/// Makes a tokenized sample of each line or table row. If `options.preparation.text.window` is set, the text is instead
/// joined and cut into windows, and each window is a sample.
RawSamples textSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress);

}  // namespace ql
