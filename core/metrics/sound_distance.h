// A perceptual distance between a sound clip and its reference. Unlike SQNR, it tolerates small shifts in time.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Whether the output holds waveforms: long rows of values of both signs. In addition, either its name must suggest
/// sound, or its length must be dynamic and its values within ±4.
bool holdsWaveform(const Value& output, const Tensor& value);

/// Accumulates the distance between the mel spectrograms of pairs of clips, after aligning them by dynamic time
/// warping. The spectrograms have 80 bands, an FFT size of 1024 and a hop of 256.
struct SoundDistance {
    double signal = 0, noise = 0;  // the sums of squares of the bands' magnitudes, and of their errors
    double decibels = 0;           // the mean absolute difference of the bands' levels, summed over frames
    double frames = 0;
    int64_t clips = 0, ofOtherLength = 0;
    int64_t referenceLength = 0, length = 0;

    /// Adds pairs of clips, whose time axis is the last. Nothing is added if the reference holds NaN or an infinity.
    void add(const Tensor& reference, const Tensor& values);
    void merge(const SoundDistance& other);

    /// Returns the log-mel distance: the mean absolute difference in a band's level, in dB.
    double distance() const { return decibels / frames; }
    double spectrumSqnr() const;
};

}  // namespace ql
