#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Interleaves two sets of feeds evenly, so that any prefix of the result draws on both in proportion to their sizes.
/// The result has labels only if both sets do.
Samples mixed(const Samples& first, const Samples& second, const Progress& progress = {});

}  // namespace ql
