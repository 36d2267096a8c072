#include "core/quant/emit/half_scales.h"

#include <cmath>
#include "core/model/operators.h"
#include "kernels/difference.h"
#include "kernels/expression.h"

namespace ql {
namespace {

/// Whether values that reach this magnitude are far from both ends of FP16's normal numbers.
bool fitsHalf(double magnitude) {
    constexpr double kRoom = 16;
    constexpr double kLeast = 1.0 / 64;
    return magnitude >= kLeast && magnitude * kRoom <= kFloat16Max;
}

/// Returns the greatest magnitude of a source's tensor once each channel is divided by `scale`, or NaN if it is
/// unknown.
double magnitudeOf(const Draft& draft, TensorId id, const Tensor& scale) {
    const TensorRecord* record = draft.records->find(id);
    if (record == nullptr || record->statistics.count == 0 || record->statistics.infs > 0) return NAN;
    if (!scale.valid()) return record->statistics.magnitude();
    const std::vector<float> scales = scale.values<float>();
    const ChannelRanges& channels = record->channels;
    if (channels.min.size() != scales.size()) return record->statistics.magnitude() / std::ranges::min(scales);
    double greatest = 0;
    for (size_t c = 0; c < scales.size(); ++c)
        greatest = std::max<double>(greatest, std::max(-channels.min[c], channels.max[c]) / scales[c]);
    return greatest;
}

bool activationsFitHalf(const Draft& draft, NodeId layer) {
    const Model& before = *draft.canonical;
    const auto found = draft.plan.weightsToSource.find(layer);
    const WeightFactors factors = found != draft.plan.weightsToSource.end() ? found->second : WeightFactors();
    const Tensor inputScale =
        factors.inputs.valid() ? compute(Fn::Div, Tensor::scalar(1.0F), factors.inputs) : Tensor();
    // Only the group's result is recorded. That says nothing about the negative values before a Relu.
    const std::vector<NodeId>& group = draft.groups.of(layer);
    const bool isBiasedAtMost = group.size() == 1 || (group.size() == 2 && before[group[1]].is("Add"));
    return isBiasedAtMost && fitsHalf(magnitudeOf(draft, before[layer].input(0), inputScale)) &&
           fitsHalf(magnitudeOf(draft, before[group.back()].output(), factors.outputs));
}

bool scalesFitHalf(const BlockMatrix& matrix) {
    constexpr double kLeastSqnr = 60;
    Difference rounding;
    rounding.add(matrix.scales, matrix.scales.to(DType::Float16).to(DType::Float32));
    return rounding.sqnr() >= kLeastSqnr &&
           fitsHalf(std::max<double>(1, cpu::finiteRange(matrix.scales).second * (1 << matrix.bits)));
}

}  // namespace

std::set<Key> weightsWithHalfScales(const Draft& draft) {
    if (!draft.target().blocks.takesHalfScales || draft.records == nullptr || draft.records->isRandom ||
        std::ranges::count(draft.plan.decisions, Precision::W4, &Decision::precision) == 0)
        return {};
    std::map<Key, bool> fits;
    for (const auto& [id, rounded] : draft.plan.weights) {
        if (!rounded.blocks.levels) continue;
        const auto [entry, isNew] = fits.try_emplace(rounded.blocks.levels->key(), true);
        entry->second = entry->second && (!isNew || scalesFitHalf(rounded.blocks.matrix)) &&
                        (!isConvOrMatMul(draft.model[id]) || activationsFitHalf(draft, id));
    }
    std::set<Key> keys;
    for (const auto& [key, isFit] : fits)
        if (isFit) keys.insert(key);
    return keys;
}

}  // namespace ql
