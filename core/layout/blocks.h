#pragma once

#include <vector>

namespace ql::layout {

/// Merges the items of each group into blocks, such that the graph of blocks has no cycle. A group becomes one block
/// where possible, and is split where a path leaves the group and comes back. `sources[i]` lists the earlier items that
/// item i reads, and `groups[i]` is its group, counted from 0. Returns the items of each block, with the blocks in
/// topological order.
std::vector<std::vector<int>> gatherBlocks(const std::vector<std::vector<int>>& sources,
                                           const std::vector<int>& groups);

}  // namespace ql::layout
