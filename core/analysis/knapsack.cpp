#include "core/analysis/knapsack.h"

#include <algorithm>
#include <queue>

namespace ql {

std::vector<size_t> solveKnapsack(const std::vector<std::vector<KnapsackOption>>& items, double budget) {
    struct Step {
        double gain;  // the loss that it removes for each byte
        size_t item, from, to;
    };
    const auto isWorse = [](const Step& a, const Step& b) {
        return std::pair(a.gain, b.item) < std::pair(b.gain, a.item);
    };
    std::priority_queue<Step, std::vector<Step>, decltype(isWorse)> steps;
    std::vector<size_t> chosen(items.size());
    const auto choose = [&](size_t item, size_t option) {
        const KnapsackOption& own = items[item][chosen[item] = option];
        for (size_t to = 0; const KnapsackOption& other : items[item]) {
            if (other.bytes > own.bytes && other.loss < own.loss)
                steps.push({(own.loss - other.loss) / (other.bytes - own.bytes), item, option, to});
            ++to;
        }
    };
    for (size_t item = 0; item < items.size(); ++item) {
        const auto smallest = std::ranges::min_element(
            items[item], {}, [](const KnapsackOption& option) { return std::pair(option.bytes, option.loss); });
        budget -= smallest->bytes;
        choose(item, smallest - items[item].begin());
    }
    while (!steps.empty()) {
        const Step step = steps.top();
        steps.pop();
        const double extra = items[step.item][step.to].bytes - items[step.item][step.from].bytes;
        if (chosen[step.item] != step.from || extra > budget) continue;
        budget -= extra;
        choose(step.item, step.to);
    }
    return chosen;
}

}  // namespace ql
