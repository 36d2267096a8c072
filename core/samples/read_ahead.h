#pragma once

#include "core/samples/samples.h"

namespace ql {

/// After each feed, another thread reads the one that is likely to be next, while the caller runs the model. `read` is
/// never called twice at once.
std::function<Feed(size_t)> readingAhead(std::function<Feed(size_t)> read, size_t count);

}  // namespace ql
