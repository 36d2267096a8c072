#pragma once

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// Merges captures of different feeds into one file. The captures must have the same model, recipe and set of tensors.
/// The merged histograms are exactly those of a single run over all the feeds. Stored values are copied only for the
/// first `keep` feeds. Returns the total number of feeds.
size_t mergeCaptures(const std::vector<Path>& shards, const Path& output, const Progress& progress = {},
                     size_t keep = SIZE_MAX);

}  // namespace ql
