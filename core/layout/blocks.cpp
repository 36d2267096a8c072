#include "core/layout/blocks.h"

#include <algorithm>
#include <queue>

namespace ql::layout {

std::vector<std::vector<int>> gatherBlocks(const std::vector<std::vector<int>>& sources,
                                           const std::vector<int>& groups) {
    const int count = static_cast<int>(groups.size());
    if (count == 0) return {};
    std::vector<std::vector<int>> readers(count);
    std::vector<size_t> waiting(count);
    // For each group, the number of edges from other groups that it still waits for.
    std::vector<size_t> pendingInputs(std::ranges::max(groups) + 1);
    std::vector<std::vector<int>> ready(pendingInputs.size());
    for (int item = 0; item < count; ++item) {
        waiting[item] = sources[item].size();
        if (waiting[item] == 0) ready[groups[item]].push_back(item);
        for (const int source : sources[item]) {
            readers[source].push_back(item);
            pendingInputs[groups[item]] += groups[source] != groups[item] ? 1 : 0;
        }
    }
    // Holds one item of each group that waits for no other group, and so can be emitted without a further split.
    std::priority_queue<int, std::vector<int>, std::greater<>> unblocked;
    for (size_t group = 0; group < pendingInputs.size(); ++group)
        if (pendingInputs[group] == 0 && !ready[group].empty()) unblocked.push(ready[group].front());

    std::vector<std::vector<int>> blocks;
    std::vector<bool> isDone(count);
    for (int first = 0; first < count;) {
        const int group = groups[unblocked.empty() ? first : unblocked.top()];
        if (!unblocked.empty()) unblocked.pop();
        std::vector<int>& block = ready[group];
        for (size_t i = 0; i < block.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
            const int item = block[i];
            isDone[item] = true;
            for (const int reader : readers[item]) {
                if (--waiting[reader] == 0) ready[groups[reader]].push_back(reader);
                if (groups[reader] != group && --pendingInputs[groups[reader]] == 0) unblocked.push(reader);
            }
        }
        std::ranges::sort(block);
        if (!block.empty()) blocks.emplace_back().swap(block);
        while (first < count && isDone[first]) ++first;
    }
    return blocks;
}

}  // namespace ql::layout
