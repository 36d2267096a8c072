#pragma once

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// Joins captures of one model, recipe and set of tensors over different feeds. The histograms are exactly those of one
/// run over all the feeds. Returns how many those are. Only the first `keep` feeds keep their values.
size_t mergeCaptures(const std::vector<Path>& shards, const Path& output, const Progress& progress = {},
                     size_t keep = SIZE_MAX);

}  // namespace ql
