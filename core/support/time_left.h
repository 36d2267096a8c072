#pragma once

#include <map>
#include <string>

#include "kernels/timing.h"

namespace ql {

/// Estimates the time left in each stage of an operation from that stage's pace so far. Stages may be interleaved.
class TimeLeft {
public:
    /// Records that `done` of the stage's `total` steps are finished, and returns text such as `about 3 min left`. The
    /// text is empty until there is a pace to go by, and when the end is near.
    std::string at(std::string_view stage, size_t done, size_t total);

private:
    struct Start {
        Stopwatch watch;
        size_t done, total, latest;
    };

    std::map<std::string, Start, std::less<>> starts_;
};

/// Formats a remaining time, such as `about 20 s left`. Returns an empty string for less than 5 seconds.
std::string timeLeftText(double seconds);

}  // namespace ql
