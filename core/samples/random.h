#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Makes `count` feeds of random values. Each feed is seeded by its index, so it is the same on every machine and for
/// every `count`. `dims` gives the sizes of symbolic dimensions by name.
Samples randomSamples(const ModelPtr& model, size_t count, const std::map<std::string, int64_t>& dims);

}  // namespace ql
