#include "core/quant/solve/site_problem.h"

#include "core/quant/rounding/balanced_rounding.h"
#include "core/quant/rounding/block_rounding.h"
#include "core/quant/rounding/weight_scales.h"
#include "kernels/difference.h"
#include "kernels/expression.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

constexpr double kLeastNoise = 1e-12;  // about the rounding noise of float32

/// Returns at most `most` evenly spaced rows of `x`.
Tensor thinned(const Tensor& x, int64_t most) {
    if (!x.valid() || x.dim(0) <= most) return x;
    std::vector<int64_t> indices(most);
    for (int64_t i = 0; i < most; ++i) indices[i] = i * x.dim(0) / most;
    return take(x, 0, indices);
}

double energyOf(const Tensor& x, const Tensor& rowFactors, const Tensor& columnFactors) {
    Program program;
    Expr value = load(program, x);
    for (const Tensor& factors : {rowFactors, columnFactors})
        if (factors.valid()) value = value * load(program, factors);
    return reduce(evaluate(value * value, DType::Float32), {true, true}, Reduction::Sum).item<double>();
}

Tensor rounded(const Tensor& x, const Quantizer& quantizer) {
    Program program;
    return evaluate((quantize(load(program, x), quantizer.scale, quantizer.zero, quantizer.type) - quantizer.zero) *
                        quantizer.scale,
                    DType::Float32);
}

Tensor roundedDynamically(const Tensor& rows, bool perRow, bool symmetric) {
    const Tensor sizes =
        perRow ? compute(Fn::Add, reduce(compute(Fn::Abs, rows), {false, true}, Reduction::Max), Tensor::scalar(1e-20F))
               : Tensor::scalar(1.0F);
    const Tensor scaled = compute(Fn::Div, rows, sizes);
    const auto [low, high] = cpu::finiteRange(scaled);
    return compute(Fn::Mul, rounded(scaled, Quantizer::covering({low, high}, symmetric)), sizes);
}

/// Returns the scale of each column of `weights`. Under equalization, the scales are chosen for the weights as they
/// will be stored, which is divided by the layer's output scales.
Tensor scalesOf(const Layer& layer, const Tensor& weights) {
    const bool perChannel = layer.format.axis >= 0;
    const Tensor stored = layer.outputScales.valid() ? compute(Fn::Div, weights, layer.outputScales) : weights;
    const Tensor scales = layer.format.avoidsSaturation ? unsaturatingScales(stored, false, perChannel)
                                                        : weightScales(stored, perChannel ? 1 : -1, layer.format.bits);
    return layer.outputScales.valid() ? compute(Fn::Mul, layer.outputScales, scales)
                                      : broadcastTo(scales, {weights.dim(1)});
}

/// Returns the least and the greatest value of each input channel.
std::pair<Tensor, Tensor> extremesOf(const LayerMatrix& layout, const Tensor& rows) {
    const ChannelRanges places = cpu::channelRanges(rows, 1);
    return {compute(Fn::Neg, layout.greatestByChannel(compute(Fn::Neg, Tensor::of(places.min)))),
            layout.greatestByChannel(Tensor::of(places.max))};
}

/// Fills in the layer's weights, and samples `measured` columns to measure the error on. The columns are ranked by
/// their greatest weight, after each input channel is multiplied by the width of its range in `widths`.
void readWeights(Layer& layer, const Weight& weight, const Tensor& widths, int64_t measured) {
    std::vector<float> sizes;
    const auto addSizes = [&](int64_t, const Tensor& columns) {
        std::ranges::copy(weightScales(layer.layout.scaleInputs(columns, widths), 1, 8).values<float>(),
                          std::back_inserter(sizes));
    };
    if (layer.format.block == 0) {
        layer.weights = layer.layout.matrixOf(weight.value());
        if (layer.layout.groups == 1) addSizes(0, layer.weights);
        layer.measured = ColumnSample::of(sizes, measured);
        return;
    }
    const ColumnReader reader(weight, layer.layout.columnsFirst);
    reader.forEachPart(addSizes);
    layer.measured = ColumnSample::of(sizes, measured);
    layer.weights = layer.measured.indices.empty() ? layer.layout.matrixOf(weight.value())
                                                   : reader.take(std::exchange(layer.measured.indices, {}));
    layer.outputScales = {};
}

}  // namespace

SiteProblem::SiteProblem(const Sites& sites, const Site& where, const Recipe& recipe, const Records& records,
                         LayerRows found, const Format& format)
    : site(&where),
      rows(std::move(found)),
      statistics(records.find(where.input) != nullptr ? &records.find(where.input)->statistics : nullptr),
      level(recipe.recovery),
      precision(format.precision),
      isSymmetric(format.symmetry == Symmetry::Symmetric),
      hasRealRows(records.samples != nullptr),
      allowsGptq(recipe.rounding != WeightRounding::Nearest) {
    for (const NodeId id : where.layers) {
        const Node& node = sites.model[id];
        const auto scales = sites.outputScales.find(id);
        layers.push_back({id,
                          LayerMatrix(sites.model, node),
                          weightFormatOf(sites.model, node, format, recipe, sites.tied.contains(id)),
                          {},
                          scales != sites.outputScales.end() ? scales->second : Tensor(),
                          sites.biased.contains(id),
                          sites.tied.contains(id)});
    }
    const ChannelRanges extremes = inputExtremes(sites.model, where.layers[0], records);
    std::tie(lows, highs) = extremes.min.empty() ? extremesOf(layers[0].layout, rows.fit)
                                                 : std::pair(Tensor::of(extremes.min), Tensor::of(extremes.max));
    if (!layers[0].layout.isConv) emphasis = tokenEmphasis(rows.fit);
    for (Layer& layer : layers)
        readWeights(layer, *sites.model.weightOf(sites.model[layer.id].input(1)), compute(Fn::Sub, highs, lows),
                    level == Recovery::Best ? 512 : 192);
}

SiteProblem SiteProblem::withinFit() const {
    SiteProblem inner = *this;
    const int64_t checked = rows.fit.dim(0) / 3;
    const int64_t fitted = rows.fit.dim(0) - checked;
    inner.rows = {narrow(rows.fit, 0, checked, fitted), narrow(rows.fit, 0, 0, checked)};
    if (emphasis.valid()) inner.emphasis = narrow(emphasis, 0, checked, fitted);
    return inner;
}

SiteProblem SiteProblem::reduced(int64_t mostRows) const {
    SiteProblem small = *this;
    if (hasRealRows) {
        std::tie(small.lows, small.highs) = extremesOf(layers[0].layout, rows.fit);
        small.statistics = nullptr;
    }
    small.rows = {thinned(rows.fit, mostRows), thinned(rows.check, mostRows)};
    small.emphasis = thinned(emphasis, mostRows);
    for (Layer& layer : small.layers) {
        layer.format.isBalanced = false;
        layer.weights = layer.measured.takeFrom(layer.weights);
        layer.outputScales = layer.measured.takeFrom(layer.outputScales);
        layer.measured.indices.clear();
    }
    return small;
}

Tensor SiteProblem::rescaledRows(const Tensor& given, const Rescale& rescale) const {
    return Rescale{layers[0].layout.alongRow(rescale.scale), rescale.shift}.fromSource(given);
}

Tensor SiteProblem::roundedInput(const Tensor& given, const SiteTrial& trial) const {
    if (hasStaticRanges(precision)) return rounded(given, trial.quantizer);
    if (hasDynamicRanges(precision)) return roundedDynamically(given, !layers[0].layout.isConv, isSymmetric);
    return roundsInputBlocks && layers[0].format.block > 0 ? cpu::roundInputBlocks(given, layers[0].format.block)
                                                           : given;
}

SiteTrial SiteProblem::trialOf(const Rescale& rescale) const {
    SiteTrial trial{rescale};
    const Tensor fit = rescaledRows(rows.fit, rescale);
    trial.check = rescaledRows(rows.check, rescale);
    if (rescale.isIdentity() && statistics != nullptr) {
        trial.statistics = *statistics;
    } else {
        // The sampled rows may miss rare extremes, so include the extremes of each channel.
        trial.statistics = cpu::summarize(concat({rescale.fromSource(lows), rescale.fromSource(highs)}, 0));
        if (hasRealRows && !isWeightOnly(precision)) trial.statistics.merge(cpu::summarize(fit));
    }
    trial.quantizer =
        hasByteInput()
            ? Quantizer::covering(
                  chooseRange(trial.statistics,
                              rescale.isIdentity() || layers[0].layout.isConv ? Calibration() : kForSmoothedTokens,
                              isSymmetric),
                  isSymmetric)
            : Quantizer::covering(rangeWithHeadroom(trial.statistics), isSymmetric, DType::Int16);
    if (!hasRealRows) {  // synthetic rows cannot tell how often values are clipped
        Program program;
        trial.check = evaluate(
            clip(load(program, trial.check), trial.quantizer.span().low, trial.quantizer.span().high), DType::Float32);
    }
    trial.roundedCheck = roundedInput(trial.check, trial);
    trial.mean = weightedMean(fit, emphasis);
    trial.roundedMean = isWeightOnly(precision) ? trial.mean : weightedMean(roundedInput(fit, trial), emphasis);
    if (isWeightOnly(precision)) trial.energies = weightedMean(compute(Fn::Mul, fit, fit), emphasis);
    for (const Layer& layer : layers) {
        LayerTrial& own =
            trial.layers.emplace_back(layer.layout.scaleInputs(layer.weights, rescale.scale), layer.format.grid());
        if (layer.format.block > 0) {
            cpu::fitBlocks(own.grid, own.weights, trial.energies);
            own.levels = cpu::roundToNearest(own.weights, own.grid);
        } else {
            own.grid.scales = scalesOf(layer, own.weights);
            own.levels = layer.format.isBalanced
                             ? layer.layout.matrixOf(roundBalanced(layer.layout.weightsOf(own.weights), own.grid.scales,
                                                                   layer.format.limit()))
                             : quantizeWeights(own.weights, own.grid.scales, 1, DType::Int8);
        }
        own.noise = noiseOf(trial, trial.layers.size() - 1, own.levels);
    }
    return trial;
}

Noise SiteProblem::noiseOf(const SiteTrial& trial, size_t index, const Tensor& levels) const {
    const Layer& layer = layers[index];
    const int64_t groups = layer.layout.groups;
    Tensor exact = layer.measured.takeFrom(trial.layers[index].weights);
    Tensor stored = cpu::dequantize(
        layer.measured.takeFrom(levels),
        {.block = layer.format.block, .scales = layer.measured.takeFrom(trial.layers[index].grid.scales)});
    Difference table;
    if (layer.isTied) {
        const Tensor undo =
            trial.rescale.scale.valid() ? compute(Fn::Div, Tensor::scalar(1.0F), trial.rescale.scale) : Tensor();
        table.add(layer.layout.scaleInputs(exact, undo), layer.layout.scaleInputs(stored, undo));
        // A tied layer produces logits. The offset that a row's logits share often dominates them but does not affect
        // the softmax, so remove it.
        for (Tensor* weights : {&exact, &stored})
            *weights = compute(Fn::Sub, *weights, reduce(*weights, {false, true}, Reduction::Mean));
    }
    const Tensor reference = cpu::multiplyGroups(trial.check, exact, groups);
    const Tensor errors = compute(Fn::Sub, cpu::multiplyGroups(trial.roundedCheck, stored, groups), reference);
    const Tensor mean = compute(Fn::Sub, cpu::multiplyGroups(trial.roundedMean, stored, groups),
                                cpu::multiplyGroups(trial.mean, exact, groups));
    const Tensor& columns = layer.measured.emphasis;
    const Tensor tokens = layer.layout.isConv
                              ? Tensor()
                              : tokenEmphasis(columns.valid() ? compute(Fn::Mul, reference, columns) : reference);
    const auto energy = [&](const Tensor& x) { return energyOf(x, tokens, columns); };
    const double variance = std::max(energy(compute(Fn::Sub, reference, weightedMean(reference, tokens))), 1e-30);
    const auto noiseIn = [&](const Tensor& x) { return energy(x) / variance + kLeastNoise; };
    return {noiseIn(errors), noiseIn(compute(Fn::Sub, errors, mean)), table.noise / std::max(table.signal, 1e-30)};
}

double SiteProblem::significanceRatio(size_t index) const {
    constexpr int64_t kIndependent = 16;  // a row's errors are correlated, so at most this many columns count
    return 1 +
           2 / std::sqrt(static_cast<double>(rows.check.dim(0) * std::min(layers[index].layout.columns, kIndependent)));
}

double SiteProblem::costOf(const SiteTrial& trial, size_t index, const Noise& noise) const {
    const Layer& layer = layers[index];
    const bool needsNode = !layer.hasBias && !trial.rescale.shift.valid();
    if (!hasRealRows || (needsNode && layer.layout.isConv)) return noise.plain + noise.table;
    return std::min(noise.plain, noise.corrected * (needsNode ? kPriceOfNode : 1)) + noise.table;
}

double SiteProblem::costOf(const SiteTrial& trial) const {
    double cost = 0;
    for (size_t i = 0; i < layers.size(); ++i) cost += costOf(trial, i, trial.layers[i].noise);
    return cost;
}

Tensor SiteProblem::meanError(const SiteTrial& trial, const Layer& layer, const LayerTrial& rounded, bool ofInputToo) {
    const Tensor got = cpu::multiplyGroups(ofInputToo ? trial.roundedMean : trial.mean,
                                           cpu::dequantize(rounded.levels, rounded.grid), layer.layout.groups);
    return compute(Fn::Sub, cpu::multiplyGroups(trial.mean, rounded.weights, layer.layout.groups), got)
        .reshaped({rounded.levels.dim(1)});
}

Tensor normalizedScales(std::vector<float> scales, const std::vector<float>& highs, float ceiling) {
    std::vector<float> sorted = scales;
    std::ranges::sort(sorted);
    float unit = sorted[sorted.size() / 2];
    if (ceiling != HUGE_VALF && std::ranges::max(highs) > 0) {
        float top = 0;
        for (size_t c = 0; c < scales.size(); ++c) top = std::max(top, highs[c] / scales[c]);
        unit = std::ranges::max(highs) / top;
    }
    constexpr float kRoom = 1.25F;  // headroom for values that the samples did not show
    for (size_t c = 0; c < scales.size(); ++c) {
        scales[c] /= unit;
        if (ceiling != HUGE_VALF)
            scales[c] = kRoom * highs[c] >= ceiling ? 1 : std::max(scales[c], kRoom * highs[c] / ceiling);
    }
    return Tensor::of(scales);
}

}  // namespace ql
