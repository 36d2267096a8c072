#pragma once

#include "kernels/error.h"

namespace ql {

/// Guards against decompression bombs: throws if `storedBytes` in a file claim to unpack to implausibly many `bytes`.
/// Deflate, which NumPy and h5py use, cannot exceed a ratio of 1,032 to 1.
inline void refuseInflating(uint64_t storedBytes, uint64_t bytes) {
    constexpr uint64_t kAlwaysAllowed = 16'000'000;
    constexpr uint64_t kGreatestRatio = 1100;
    if (bytes > kAlwaysAllowed && bytes / kGreatestRatio > storedBytes)
        invalid("{} in the file would unpack to {}; the limit is {} to 1", byteText(storedBytes), byteText(bytes),
                kGreatestRatio);
}

}  // namespace ql
