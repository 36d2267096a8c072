#pragma once

#include <functional>

#include "kernels/error.h"

namespace ql {

/// The callbacks through which a long operation reports progress and warnings, and checks for cancellation. Each
/// callback is optional, and is called on the thread that does the work.
struct Progress {
    std::function<bool()> cancelled;
    std::function<void(std::string_view stage, size_t done, size_t total)> advanced;
    std::function<void(const std::string& sentence)> warned;

    void stopIfCancelled() const {
        if (cancelled && cancelled()) fail(ErrorKind::Cancelled, "cancelled");
    }
    void report(std::string_view stage, size_t done, size_t total) const {
        stopIfCancelled();
        if (advanced) advanced(stage, done, total);
    }
    void warn(const std::string& sentence) const {
        if (warned) warned(sentence);
    }
};

}  // namespace ql
