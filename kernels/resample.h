// Resizing, one axis at a time.
#pragma once

#include "kernels/tensor.h"

namespace ql {

struct Filter {
    bool cubic = false;  // else linear
    double cubicCoefficient = -0.75;
    double stretch = 1;           // above 1 to antialias
    bool excludeOutside = false;  // else the edge repeats
};

struct Tap {
    int64_t index;
    double weight;
};

/// Replaces `axis` by values interpolated at `coordinates`, in which element i lies at i.
Tensor resample(const Tensor& x, size_t axis, const std::vector<double>& coordinates, const Filter& filter);

}  // namespace ql
