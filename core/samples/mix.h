#pragma once

#include "core/samples/samples.h"

namespace ql {

/// The feeds of both, each spread evenly among the other's, so that any first few are of both. Labels stay only if both
/// have them.
Samples mixed(const Samples& first, const Samples& second, const Progress& progress = {});

}  // namespace ql
