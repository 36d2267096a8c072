// How much the model's outputs suffer when one activation is rounded or clipped. If the rounding changes the
// activation by δ and its gradient is g, the loss is (g·δ)², summed over the feeds.
#pragma once

#include "core/quant/statistics/distribution.h"
#include "core/quant/statistics/ranges.h"
#include "kernels/tensor.h"

namespace ql {

/// A histogram of an activation that is weighted by its gradient. It gives the loss of any range at once.
class ActivationFisher {
public:
    /// Adds one feed. The two tensors are float32 and on the CPU, with the same shape and layout. In memory, each holds
    /// rows of `channels` values.
    void add(const Tensor& values, const Tensor& gradient, int64_t channels);
    /// Multiplies every loss by `factor`.
    void scale(double factor);

    /// The loss of rounding to this quantizer's levels, and of clipping to its span.
    double lossOf(const Quantizer& quantizer) const;
    /// The same for a quantizer of the tensor's smoothed values, whose channels are divided by `scales`.
    double lossOf(const Quantizer& quantizer, const Statistics& smoothed, const Tensor& scales) const;
    /// The sum of g² over the tensor's non-zero values, once its channels are divided by `scales`.
    double weightAfter(const Tensor& scales) const;
    /// The loss of rounding the values within `range` to multiples of `step`.
    double roundingLoss(Range range, double step) const;
    double clippingLoss(Range range) const;
    /// The loss of an error in each value whose variance is this fraction of the value's square, as in a float format.
    double relativeLoss(double fraction) const;

    /// Returns the 8-bit range with the least expected loss on new samples. `statistics` are of the same tensor over
    /// `feeds` feeds, which may be more than the gradient was taken on.
    Range bestRange(const Statistics& statistics, size_t feeds, bool symmetric) const;
    /// Adds the losses that another reader of the same tensor sees.
    void merge(const ActivationFisher& other);

    bool isFinite() const { return isFinite_; }

private:
    /// Magnitudes are binned in 8 levels for each power of two, starting from `base_`.
    static constexpr int kLevels = 256;
    using ByLevel = std::array<float, kLevels + 1>;

    double edge(int level) const;
    /// Reads a table of losses between the edges of its levels.
    double interpolated(const ByLevel& table, double magnitude) const;

    /// Returns the loss of clipping at each edge, if each clipped value meets the usual gradient of every level that it
    /// is moved through.
    ByLevel clippingAlongPath(size_t sign, const Statistics& statistics) const;

    std::optional<int> base_;
    std::array<ByLevel, 2> counts_{};
    std::array<Distribution::Sums, 2> peaks_;  // of the level of each feed's most extreme value of either sign
    std::array<ByLevel, 2> weights_{};         // the sum of g² in each level, for positive and for negative values
    // The errors of these two have one sign, so within a feed they are summed before they are squared.
    std::array<ByLevel, 2> clipping_{};  // the loss of clipping at each edge, for either sign
    ByLevel zeroing_{};                  // the loss of rounding every magnitude below each edge to zero
    std::vector<float> channels_;        // the sum of g² in each channel; empty if the number of channels varies
    bool isFinite_ = true;
};

}  // namespace ql
