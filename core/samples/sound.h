#pragma once

#include <vector>

#include "core/support/files.h"

namespace ql {

/// A WAV, FLAC, Ogg or MP3 file as one channel, the mean of its own, at `rate`. With `most`, only so many values are
/// read; without, a clip of over 10 minutes is refused.
std::vector<float> readSound(const Path& path, int64_t rate, int64_t most = 0);

}  // namespace ql
