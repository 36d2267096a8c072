#include "kernels/gptq.h"

#include <numeric>

#include "kernels/cpu/algebra.h"
#include "kernels/device/algebra.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"

namespace ql {
namespace {

std::vector<int64_t> risingOrder(std::span<const float> energies) {
    std::vector<int64_t> order(energies.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t k) { return energies[k]; });
    return order;
}

}  // namespace

SortedFactor SortedFactor::of(const Gram& gram, double damping) {
    const std::vector<int64_t> order = risingOrder(gram.diagonal().span<const float>());
    return {order, factorDamped(gram.reordered(order), damping)};
}

std::vector<int64_t> SortedFactor::places() const {
    std::vector<int64_t> places(order.size());
    for (int64_t j = 0; j < std::ssize(order); ++j) places[order[j]] = j;
    return places;
}

Gptq::Gptq(const Tensor& x, int64_t groups, double damping, Device* device) {
    const int64_t depth = x.dim(1) / groups;
    const std::vector<float> energies = cpu::energiesOf(x.span<const float>(), x.dim(1)).columns;
    const Tensor rows = x.on(groups == 1 ? algebraDevice(device, depth) : nullptr);
    for (int64_t group = 0; group < groups; ++group) {
        const std::vector<int64_t> order = risingOrder(std::span(energies).subspan(group * depth, depth));
        std::vector<int64_t> columns = order;
        for (int64_t& column : columns) column += group * depth;
        Gram gram;
        gram.add(take(rows, 1, columns));
        groups_.push_back({order, factorDamped(gram, damping)});
    }
}

Gptq::Gptq(const Gram& gram, double damping) : groups_{SortedFactor::of(gram, damping)} {}

Tensor Gptq::round(const Tensor& w, const Grid& grid, std::span<const SortedFactor> outputs) const {
    if (groups_.size() == 1 && !groups_[0].lower.valid()) return {};
    if (!outputs.empty()) return cpu::roundBothWays({groups_[0].order, groups_[0].lower.on(nullptr)}, outputs, w, grid);
    return groups_[0].lower.device() != nullptr ? device::roundByGptq(groups_[0], w, grid)
                                                : cpu::roundByGptq(groups_, w, grid);
}

}  // namespace ql
