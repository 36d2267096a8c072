#pragma once

#include "core/samples/raw_samples.h"

namespace ql {

/// Makes a sample of each sound file, as a waveform or as log-mel features. The feeds include an attention mask if the
/// model takes one.
RawSamples soundSamples(const Model& model, const FileList& files, const SampleOptions& options,
                        const Progress& progress);

/// Draws a clip's log-mel spectrogram for display, with low frequencies at the bottom and quiet parts dark.
SampleView spectrogramOf(std::vector<float> clip, SoundSettings settings);

}  // namespace ql
