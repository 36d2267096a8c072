#pragma once

#include "core/samples/raw_samples.h"

namespace ql {

/// Makes a sample of each sound file, as a waveform or as log-mel features. The feeds include an attention mask if the
/// model takes one.
RawSamples soundSamples(const Model& model, const FileList& files, const SampleOptions& options,
                        const Progress& progress);

}  // namespace ql
