#pragma once

#include "core/samples/options.h"
#include "kernels/tensor.h"

namespace ql {

/// Computes Whisper's log-mel spectrogram, as float32 [mels, clip length / hop]. It applies Slaney's mel filters up to
/// 8 kHz to the power spectrum of centred, Hann-windowed frames, takes log10, raises each value to at least the maximum
/// minus 8, and returns (x + 4) / 4. The clip must be longer than half the FFT size.
Tensor logMel(std::span<const float> clip, const SoundSettings& settings);

}  // namespace ql
