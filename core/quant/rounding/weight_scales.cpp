#include "core/quant/rounding/weight_scales.h"

#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"
#include "kernels/statistics.h"

namespace ql {

Tensor weightScales(const Tensor& weights, int64_t axis, int bits) {
    constexpr float kSmallest = 1e-12F;  // multiplied by an input's scale, this is still a normal float32
    const ChannelRanges ranges =
        axis < 0 ? cpu::channelRanges(weights.reshaped({1, weights.size()}), 0) : cpu::channelRanges(weights, axis);
    const auto levels = static_cast<float>((1 << (bits - 1)) - 1);
    std::vector<float> scales(ranges.min.size());
    for (size_t i = 0; i < scales.size(); ++i)
        scales[i] = std::max(std::max(-ranges.min[i], ranges.max[i]) / levels, kSmallest);
    return axis < 0 ? Tensor::scalar(scales[0]) : Tensor::of(scales);
}

Tensor unsaturatingScales(const Tensor& weights, bool channelsFirst, bool perChannel) {
    require(weights.type() == DType::Float32, "the weights are {}, not float32", weights.type());
    const Shape& shape = weights.shape();
    const int64_t depth = channelsFirst ? sizeFrom(shape, 1) : weights.dim(-2);
    // View the weights as [matrices, depth, columns], so that a pair is two adjacent rows.
    const Tensor stack = channelsFirst
                             ? transpose(weights.reshaped({shape[0], shape[1], sizeFrom(shape, 2)}), {0, 2, 1})
                             : weights.plain();
    const int64_t columns = channelsFirst ? 1 : shape.back();
    const int64_t matrices = channelsFirst ? shape[0] : elementCount({shape.begin(), shape.end() - 2});
    const Tensor sizes = Tensor::zeros(DType::Float32, {matrices * columns, 1});
    parallelFor(sizes.size(), grainFor(depth), [&](int64_t first, int64_t last) {
        for (int64_t width = 0; first < last; first += width) {
            width = std::min(last - first, columns - first % columns);
            const float* row = stack.data<float>() + first / columns * depth * columns + first % columns;
            float* size = sizes.data<float>() + first;
            for (int64_t k = 0; k < depth; k += 2, row += 2 * columns) {
                for (int64_t i = 0; i < width; ++i) {
                    const float next = k + 1 < depth ? row[columns + i] : 0;
                    size[i] = std::max(std::max(size[i], std::abs(row[i])),
                                       std::max(std::abs(next), std::abs(row[i] + next)));
                }
            }
        }
    });
    return weightScales(sizes, perChannel ? 0 : -1, 8);  // rounding adds at most 1 to a pair's 127
}

Tensor scalesWithRoomFor(const Tensor& bias, float inputScale, const Tensor& scales) {
    constexpr double kLargestBias = 1 << 30;
    const std::vector<float> values = bias.values<float>();
    std::vector<float> raised = scales.values<float>();
    for (size_t i = 0; i < values.size(); ++i) {
        float& scale = raised[i % raised.size()];
        scale = std::max(scale, static_cast<float>(std::abs(values[i]) / (kLargestBias * inputScale)));
    }
    return Tensor::of(raised, scales.shape());
}

Tensor quantizeWeights(const Tensor& weights, const Tensor& scales, int64_t axis, DType type) {
    Program program;
    const Tensor along = scales.rank() == 0 ? scales : scales.reshaped(alongAxis(scales.size(), axis, weights.rank()));
    return evaluate(quantize(load(program, weights), load(program, along), 0, type),
                    isByte(type) ? DType::Float32 : DType::Float64, type);
}

}  // namespace ql
