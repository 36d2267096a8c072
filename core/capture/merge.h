#pragma once

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// Joins captures of one model, recipe and set of tensors over different feeds. The histograms are exactly those of one
/// run over all the feeds. Returns how many those are.
size_t mergeCaptures(const std::vector<Path>& shards, const Path& output, const Progress& progress = {});

}  // namespace ql
