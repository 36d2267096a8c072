#pragma once

#include "core/samples/options.h"
#include "kernels/tensor.h"

namespace ql {

/// Whisper's features, as float32 [mels, length / hop]: Slaney's mel bands up to 8 kHz of a centred, Hann-windowed
/// power spectrum; their log10, floored 8 below the greatest; then (x + 4) / 4. The clip must be longer than half the
/// FFT.
Tensor logMel(std::span<const float> clip, const SoundSettings& settings);

}  // namespace ql
