#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Wraps `read` with prefetching. After each feed, another thread reads the feed that is likely to be next, while the
/// caller runs the model. `count` is the number of feeds. `read` is never called by two threads at once.
std::function<Feed(size_t)> readingAhead(std::function<Feed(size_t)> read, size_t count);

}  // namespace ql
