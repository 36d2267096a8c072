#pragma once

#include "kernels/error.h"

namespace ql {

/// Refuses an array that a small file claims to hold. Deflate, which NumPy and h5py use, cannot pass 1,032 to 1.
inline void refuseInflating(uint64_t storedBytes, uint64_t bytes) {
    constexpr uint64_t kAlwaysAllowed = 16'000'000;
    constexpr uint64_t kGreatestRatio = 1100;
    if (bytes > kAlwaysAllowed && bytes / kGreatestRatio > storedBytes)
        invalid("{} in the file would unpack to {}; the limit is {} to 1", byteText(storedBytes), byteText(bytes),
                kGreatestRatio);
}

}  // namespace ql
