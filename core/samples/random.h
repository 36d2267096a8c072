#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Seeded noise: the same on every machine, and for each index whatever the count.
Samples randomSamples(const ModelPtr& model, size_t count, const std::map<std::string, int64_t>& dims);

}  // namespace ql
