// How far a clip lies from its reference to the ear, which a small shift in time does not change, though it ruins SQNR.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Whether the output holds clips: long rows of signed values whose name says so, or whose length is open and
/// which are of about ±1 at most.
bool holdsWaveform(const Value& output, const Tensor& value);

/// Of 80-band mel spectrograms, with frames of 1024 values every 256, after dynamic time warping. Pooled over clips.
struct SoundDistance {
    double signal = 0, noise = 0;  // the sums of squares of the bands' magnitudes, and of their errors
    double decibels = 0;           // the sum over the frames of the mean difference in a band's level
    double frames = 0;
    int64_t clips = 0, ofOtherLength = 0;
    int64_t referenceLength = 0, length = 0;

    /// Each row of the last axis is a clip.
    void add(const Tensor& reference, const Tensor& values);
    void merge(const SoundDistance& other);

    /// The log-mel distance, in dB.
    double distance() const { return decibels / frames; }
    double spectrumSqnr() const;
};

}  // namespace ql
