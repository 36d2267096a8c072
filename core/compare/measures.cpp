#include "core/compare/measures.h"

#include <deque>

#include "core/quant/graph/fused_groups.h"
#include "core/quant/statistics/distribution.h"
#include "core/quant/statistics/work.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

/// Multiplies each channel of `value`, along `axis`, by the factor that fits it to `reference` by least squares.
Tensor rescaled(const Tensor& reference, const Tensor& value, size_t axis) {
    std::vector<bool> others(value.rank(), true);
    others[axis] = false;
    const auto dot = [&](const Tensor& a, const Tensor& b) {
        return reduce(compute(Fn::Mul, a, b), others, Reduction::Sum);
    };
    Program program;
    const Expr power = load(program, dot(value, value));
    return evaluate(load(program, value) * where(Expr(0) < power, load(program, dot(reference, value)) / power, 1),
                    DType::Float32);
}

/// Whether a Conv or MatMul has a factor that could be folded into its weights: an `alpha` other than 1, or a
/// BatchNormalization or Mul in its fused group.
bool hasFactor(const Model& model, const FusedGroups& groups, NodeId layer) {
    return model[layer].real("alpha", 1) != 1 || std::ranges::any_of(groups.of(layer), [&](NodeId id) {
               return model[id].isAny({"BatchNormalization", "Mul"});
           });
}

/// Undoes the plan's rescaling of a node's weights. Returns an invalid tensor if the weights are marked as rescaled,
/// but the plan does not know the factors.
Tensor withoutRescaling(const Plan& plan, NodeId layer, Tensor weights) {
    const auto found = plan.weightsToSource.find(layer);
    if (found == plan.weightsToSource.end())
        return plan.model[plan.model[layer].input(1)].name.find(kRescaledSuffix) == std::string::npos ? weights
                                                                                                      : Tensor();
    for (const Tensor& factors : {found->second.inputs, found->second.outputs})
        if (factors.valid()) weights = compute(Fn::Mul, weights, factors);
    return weights;
}

}  // namespace

void addError(TensorComparison& row, const Tensor& reference, const Tensor& value, bool channelsFirst,
              Accumulator& accumulator) {
    if (reference.rank() == 0 || reference.shape() != value.shape() || !fitsFloat32(reference.type()))
        return accumulator.compare(row.accumulated, reference, value);
    accumulator.compare(&row.channels, reference, value, channelAxisOf(reference, channelsFirst),
                        [&row](const Differences& found) {
                            if (row.accumulated.count == 0) row.channels.resize(found.channels.size());
                            if (row.channels.size() != found.channels.size())
                                row.channels.clear();  // the number of channels varies between feeds
                            row.accumulated.merge(found.total);
                            for (size_t i = 0; i < row.channels.size(); ++i) row.channels[i].merge(found.channels[i]);
                        });
}

std::optional<Range> spanOf(const RescaledTensor& smoothed) {
    if (!smoothed.quantizer) return std::nullopt;
    const Range span = smoothed.quantizer->span();
    Range widest;
    for (const double end : {span.low, span.high})
        for (const double value : smoothed.toSource(Tensor::scalar(static_cast<float>(end))).values<double>())
            widest = {std::min(widest.low, value), std::max(widest.high, value)};
    return widest;
}

Tensor withinBounds(const Tensor& value, std::optional<Bounds> bounds) {
    Program program;
    return bounds ? evaluate(clip(load(program, value), bounds->low, bounds->high), value.type()) : value;
}

void addRounding(TensorComparison& row, const Tensor& before, const Tensor& after, std::optional<Bounds> bounds,
                 Accumulator& accumulator) {
    accumulator.compare(row.qdq, before, after);
    accumulator.compare(row.local, withinBounds(before, bounds), after);
}

void addDistances(TensorComparison& row, double step) {
    row.step = step;
    row.distances = distancesBetween(row.first.statistics, row.second.statistics, row.step);
}

std::optional<double> clippedOnSameSamples(const TensorComparison& row, const std::optional<Quantizer>& quantizer) {
    const Statistics& first = row.first.statistics;
    const Statistics& second = row.second.statistics;
    if (quantizer) return first.count > 0 ? std::optional(costOf(first, *quantizer).clipped) : std::nullopt;
    // A capture stores no quantization ranges, but the extremes of values that are rounded to 8 bits reveal the range.
    constexpr size_t kLevels = 256;
    const double step = combStep(second);
    if (step <= 0 || second.bins.size() > kLevels || first.bins.size() <= kLevels) return std::nullopt;
    const Distribution values(first);
    return (values.between(-HUGE_VAL, second.min - step / 2).count +
            values.between(second.max + step / 2, HUGE_VAL).count) /
           static_cast<double>(first.count);
}

std::vector<TensorComparison> compareWeights(const Plan& firstPlan, const Plan& secondPlan,
                                             const std::vector<Match>& activations, const Engine& engine,
                                             const Progress& progress) {
    const Model& first = firstPlan.model;
    const Model& second = secondPlan.model;
    const Uses firstUses(first);
    const Uses secondUses(second);
    const FusedGroups firstGroups(first);
    const FusedGroups secondGroups(second);
    const auto layerReading = [](const Model& model, const Uses& uses, TensorId weight) {
        return *std::ranges::find_if(uses.readers[weight], [&](NodeId id) { return isConvOrMatMul(model[id]); });
    };
    const std::vector<Match> matches = matchWeights(first, second, activations);
    // Evaluate a few weights at a time, since holding all of them would take twice the model's size in memory.
    std::deque<Tensor> references;
    std::deque<Tensor> values;
    const auto readFrom = [&](size_t index) {
        constexpr int64_t kAtOnce = 1 << 24;
        std::vector<TensorId> mine;
        std::vector<TensorId> theirs;
        for (double count = 0; index < matches.size() && count < kAtOnce; ++index) {
            count += elementsOf(first, mine.emplace_back(matches[index].first), nullptr);
            theirs.push_back(matches[index].second);
        }
        std::ranges::move(evaluateConstants(first, mine, engine), std::back_inserter(references));
        std::ranges::move(evaluateConstants(second, theirs, engine), std::back_inserter(values));
    };
    std::vector<TensorComparison> rows;
    for (size_t i = 0; i < matches.size(); ++i) {
        progress.stopIfCancelled();
        if (references.empty()) readFrom(i);
        const Match& match = matches[i];
        const NodeId mine = layerReading(first, firstUses, match.first);
        const NodeId theirs = layerReading(second, secondUses, match.second);
        const Node& layer = first[mine];
        const Tensor reference = withoutRescaling(firstPlan, mine, references.front().to(DType::Float32));
        Tensor value = withoutRescaling(secondPlan, theirs, values.front().to(DType::Float32));
        references.pop_front();
        values.pop_front();
        if (value.rank() == 2 && layer.flag("transB") != second[theirs].flag("transB"))
            value = transpose(value, {1, 0});
        if (reference.shape() != value.shape() || reference.rank() == 0 || reference.size() == 0) continue;
        const size_t axis = weightChannelAxis(layer, reference.rank());
        if (hasFactor(first, firstGroups, mine) != hasFactor(second, secondGroups, theirs)) {
            if (layer.is("ConvTranspose") && layer.integer("group", 1) != 1)
                continue;  // a grouped ConvTranspose spreads its output channels over two axes
            value = rescaled(reference, value, axis);
        }
        TensorComparison& row = rows.emplace_back(match.first, first[match.first].name, second[match.second].name,
                                                  layer.op, match.by, true);
        row.first = recordAlong(reference, static_cast<int>(axis));
        row.second = recordAlong(value, static_cast<int>(axis));
        row.channels = differenceByChannel(reference, value, axis);
        for (const Difference& channel : row.channels) row.accumulated.merge(channel);
        row.local = row.accumulated;
        row.distances = distancesBetween(row.first.statistics, row.second.statistics);
    }
    return rows;
}

}  // namespace ql
