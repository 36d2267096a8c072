#pragma once

#include <cstdio>

#include "core/capture/layout.h"

namespace ql {

/// The feeds of a run, in a temporary file, so that a long run takes no more memory than a short one.
class FeedLog {
public:
    FeedLog();

    void add(const CapturedFeed& feed);
    size_t size() const { return size_; }

    /// After the last is added. next() then gives them in their order.
    void rewind();
    CapturedFeed next();

private:
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    size_t size_ = 0;
};

}  // namespace ql
