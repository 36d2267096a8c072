#pragma once

#include <vector>

namespace ql::layout {

/// Gathers the items of each group into as few blocks as leave the graph of blocks without a cycle: a group that
/// another interrupts is split. `sources` lists the earlier items that each item reads, and groups count from 0.
/// Each block comes after those that it reads.
std::vector<std::vector<int>> gatherBlocks(const std::vector<std::vector<int>>& sources,
                                           const std::vector<int>& groups);

}  // namespace ql::layout
