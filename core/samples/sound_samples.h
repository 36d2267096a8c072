#pragma once

#include "core/samples/raw_samples.h"

namespace ql {

/// As a waveform, or as log-mel features, with an attention mask if the model takes one.
RawSamples soundSamples(const Model& model, const FileList& files, const SampleOptions& options,
                        const Progress& progress);

}  // namespace ql
