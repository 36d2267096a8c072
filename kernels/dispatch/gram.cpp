#include "kernels/gram.h"

#include "kernels/cpu/algebra.h"
#include "kernels/device/algebra.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"
#include "kernels/statistics.h"

namespace ql {

Device* algebraDevice(Device* device, int64_t depth) {
    constexpr int64_t kLeastDepth = 128;
    const bool isAble = device != nullptr && device->solver() != nullptr && device->has(DeviceKernel::Solver) &&
                        device->has(DeviceKernel::Elementwise) && device->has(DeviceKernel::Movement);
    return isAble && depth >= kLeastDepth && depth * depth <= INT32_MAX ? device : nullptr;
}

void Gram::add(const Tensor& rows) {
    if (!sums.valid()) sums = Tensor::zeros(DType::Float32, {rows.dim(1), rows.dim(1)}, rows.device());
    const Tensor x = rows.on(sums.device());
    sums.device() != nullptr ? addTransposedProduct(sums, x, x) : cpu::addLowerGram(sums, x);
}

Tensor Gram::diagonal() const { return gatherStrided(sums, {sums.dim(0)}, {sums.dim(0) + 1}).on(nullptr); }

Gram Gram::reordered(const std::vector<int64_t>& order) const {
    return {sums.device() != nullptr ? take(take(sums, 0, order), 1, order) : cpu::reorderedLower(sums, order)};
}

Tensor multiplyMatrices(const Tensor& a, const Tensor& b) {
    return a.device() != nullptr ? device::multiplyMatrices(a, b) : cpu::multiplyGroups(a, b.on(nullptr), 1);
}

void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b) {
    (sums.device() != nullptr ? device::addTransposedProduct : cpu::addTransposedProduct)(sums, a.on(sums.device()),
                                                                                          b.on(sums.device()));
}

Tensor factorDamped(const Gram& gram, double damping) {
    // A share of each channel's own energy keeps the huge ones apart in float32.
    constexpr float kOwnShare = 1e-3F;
    const Tensor diagonal = gram.diagonal();
    std::vector<float> energies = diagonal.values<float>();
    std::erase(energies, 0.0F);
    if (energies.empty() || !cpu::isAllFinite(diagonal)) return {};
    std::ranges::sort(energies);
    for (float& energy : diagonal.span<float>())
        energy += energy * kOwnShare + static_cast<float>(damping) * energies[energies.size() / 2];
    const bool isFactored = (gram.sums.device() != nullptr ? device::factor : cpu::factor)(gram.sums, diagonal);
    return isFactored ? gram.sums : Tensor();
}

Tensor solveDamped(const Gram& gram, double damping, const Tensor& b) {
    const Tensor lower = factorDamped({gram.sums.clone()}, damping);
    if (!lower.valid()) return {};
    Tensor x = b.on(lower.device()).clone();
    (lower.device() != nullptr ? device::solve : cpu::solve)(lower, x);
    return x;
}

}  // namespace ql
