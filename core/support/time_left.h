#pragma once

#include <map>
#include <string>

#include "kernels/timing.h"

namespace ql {

/// Estimates from the pace of each stage so far. Stages may interrupt each other.
class TimeLeft {
public:
    /// `about 3 min left`; empty until there is a pace to go by, and where the end is near.
    std::string at(std::string_view stage, size_t done, size_t total);

private:
    struct Start {
        Stopwatch watch;
        size_t done, total, latest;
    };

    std::map<std::string, Start, std::less<>> starts_;
};

/// Of so many seconds.
std::string timeLeftText(double seconds);

}  // namespace ql
