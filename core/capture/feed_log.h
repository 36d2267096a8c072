#pragma once

#include <cstdio>

#include "core/capture/layout.h"

namespace ql {

/// A list of a run's feeds that is kept in a temporary file, so that memory use does not grow with the run's length.
class FeedLog {
public:
    FeedLog();

    void add(const CapturedFeed& feed);
    size_t size() const { return size_; }

    /// Switches from writing to reading. Call it after the last add(); next() then returns the feeds in order.
    void rewind();
    CapturedFeed next();

private:
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    size_t size_ = 0;
};

}  // namespace ql
