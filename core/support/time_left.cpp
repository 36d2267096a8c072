#include "core/support/time_left.h"

#include <cmath>

#include "kernels/text.h"

namespace ql {

std::string timeLeftText(double seconds) {
    if (seconds < 5) return "";
    return seconds < 90 ? formatted("about {} s left", 5 * std::lround(seconds / 5))
                        : formatted("about {} min left", std::lround(seconds / 60));
}

std::string TimeLeft::at(std::string_view stage, size_t done, size_t total) {
    constexpr double kLeastSeconds = 2;
    const Start now{{}, done, total, done};
    Start& start = starts_.try_emplace(std::string(stage), now).first->second;
    if (start.total != total || done < start.latest || done == 0) start = now;
    start.latest = done;
    const double seconds = start.watch.seconds();
    if (done == start.done || done >= total || seconds < kLeastSeconds) return "";
    return timeLeftText(seconds * static_cast<double>(total - done) / static_cast<double>(done - start.done));
}

}  // namespace ql
