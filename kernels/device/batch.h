#pragma once

#include "kernels/device/element.h"

namespace ql::device {

/// A task that works on many tensors in one launch, since a launch costs more than a small tensor does. Its pieces of
/// work are numbered through all parts, and each part has the number of its `first`.
template <class Part>
struct Batch {
    static constexpr int kMostParts = 60;  // a kernel's arguments hold 4 KB

    int64_t count;
    int partCount;
    Part parts[kMostParts];

    QL_ANYWHERE const Part& partOf(uint32_t piece) const {
        int low = 0;
        for (int high = partCount; high - low > 1;) {
            const int middle = (low + high) / 2;
            if (parts[middle].first <= piece) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return parts[low];
    }
};

}  // namespace ql::device
