#include "core/quant/rounding/balanced_rounding.h"

#include <cmath>
#include <numeric>

#include "core/quant/rounding/weight_scales.h"
#include "kernels/parallel.h"

namespace ql {
namespace {

/// Balances the rounding errors of one output channel at a time, starting from round-to-nearest.
class ChannelBalancer {
public:
    ChannelBalancer(int64_t size, int64_t kernel, int limit)
        : kernel_(kernel), limit_(limit), errors_(size), sums_(size / kernel) {}

    void balance(const float* weights, float scale, int8_t* levels) {
        levels_ = levels;
        for (size_t i = 0; i < errors_.size(); ++i) errors_[i] = static_cast<float>(levels[i]) - weights[i] / scale;
        for (size_t k = 0; k < sums_.size() && kernel_ > 1; ++k) {
            const auto first = errors_.begin() + static_cast<int64_t>(k) * kernel_;
            sums_[k] = std::accumulate(first, first + kernel_, 0.0F);
            while (std::abs(sums_[k]) > 0.5F && flipIn(k, sums_[k] > 0 ? 1 : -1)) {
            }
        }
        if (kernel_ == 1) sums_ = errors_;
        const double total = std::accumulate(sums_.begin(), sums_.end(), 0.0);
        if (std::isnan(total) || std::abs(total) <= 0.5 || std::abs(total) >= static_cast<double>(sums_.size())) return;

        // Flip first in the kernels whose summed error is closest to half a step, since that adds the least error.
        const int sign = total > 0 ? 1 : -1;
        candidates_.clear();
        for (size_t k = 0; k < sums_.size(); ++k)
            if (const float excess = static_cast<float>(sign) * sums_[k]; excess > 0.35F)
                candidates_.emplace_back(-excess, k);
        std::ranges::make_heap(candidates_, std::greater());
        for (int64_t left = std::llround(std::abs(total)); left > 0 && !candidates_.empty(); candidates_.pop_back()) {
            std::ranges::pop_heap(candidates_, std::greater());
            left -= flipIn(candidates_.back().second, sign) ? 1 : 0;
        }
    }

private:
    /// Finds the weight of kernel `k` with the greatest error of this sign, and rounds it the other way. Returns false
    /// if no weight may be flipped.
    bool flipIn(size_t k, int sign) {
        int64_t best = -1;
        float greatest = 0;
        for (int64_t i = static_cast<int64_t>(k) * kernel_; i < static_cast<int64_t>(k + 1) * kernel_; ++i) {
            // Only a small weight may grow in magnitude, so that a pair still adds up to at most 128.
            const bool mayMove = levels_[i] * sign > 0 || std::abs(levels_[i]) < std::min(limit_, 63);
            if (!mayMove || !(static_cast<float>(sign) * errors_[i] > greatest)) continue;
            greatest = static_cast<float>(sign) * errors_[i];
            best = i;
        }
        if (best < 0) return false;
        levels_[best] = static_cast<int8_t>(levels_[best] - sign);
        errors_[best] -= static_cast<float>(sign);
        sums_[k] -= static_cast<float>(sign);
        return true;
    }

    int64_t kernel_;
    int limit_;
    int8_t* levels_ = nullptr;
    std::vector<float> errors_, sums_;  // the rounding error of each weight and of each kernel, in steps
    std::vector<std::pair<float, size_t>> candidates_;
};

}  // namespace

Tensor roundBalanced(const Tensor& weights, const Tensor& scales, int limit) {
    const Tensor levels = quantizeWeights(weights, scales, 0, DType::Int8).plain();
    if (weights.size() == 0) return levels;
    const int64_t size = sizeFrom(weights.shape(), 1);
    parallelFor(weights.dim(0), grainFor(size), [&](int64_t first, int64_t last) {
        ChannelBalancer channel(size, sizeFrom(weights.shape(), 2), limit);
        for (int64_t i = first; i < last; ++i)
            channel.balance(weights.data<float>() + i * size, scales.data<float>()[i % scales.size()],
                            levels.data<int8_t>() + i * size);
    });
    return levels;
}

}  // namespace ql
