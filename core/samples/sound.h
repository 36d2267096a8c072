#pragma once

#include <vector>

#include "core/support/files.h"

namespace ql {

/// Decodes a WAV, FLAC, Ogg or MP3 file, averages its channels, and resamples it to `rate` Hz. If `most` is positive,
/// the result is cut to that many values. Otherwise a clip of over 10 minutes is an error.
std::vector<float> readSound(const Path& path, int64_t rate, int64_t most = 0);

}  // namespace ql
