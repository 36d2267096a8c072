#pragma once

#include <cstddef>
#include <vector>

namespace ql {

/// One way to store an item.
struct KnapsackOption {
    double bytes, loss;
};

/// Picks one option for each item, so that the losses' sum is small and the bytes stay within `budget`. Returns the
/// options' indices. If even the smallest options do not fit, it returns those.
///
/// It starts from the smallest options, and then always takes the step that fits and removes the most loss for each
/// byte. The result is within one step of the best.
std::vector<size_t> solveKnapsack(const std::vector<std::vector<KnapsackOption>>& items, double budget);

}  // namespace ql
