#include "core/planner/estimates.h"

#include <cmath>
#include <numeric>

#include "core/quant/graph/canonical.h"
#include "core/quant/rounding/block_rounding.h"
#include "core/quant/rounding/weight_scales.h"
#include "core/quant/statistics/importance.h"
#include "core/quant/statistics/rows.h"
#include "kernels/expression.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

constexpr int64_t kSampledColumns = 96;

double sumOf(const Tensor& x) { return reduce(x, std::vector(x.rank(), true), Reduction::Sum).item<double>(); }

/// Returns the squared error of each weight of a [depth, columns] matrix. `energies`
/// steers the clipping of blocks, and `greatest` is the magnitude that a single scale would have to cover.
Tensor squaredErrors(const Tensor& weights, const WeightFormat& format, DType type, const Tensor& energies,
                     double greatest) {
    Program program;
    if (!isInteger(type))
        return evaluate(load(program, weights) * load(program, weights) * relativeNoiseOf(type), DType::Float32);
    if (format.block > 0) {
        Grid grid = format.grid();
        cpu::fitBlocks(grid, weights, energies);
        const Expr error =
            load(program, cpu::dequantize(cpu::roundToNearest(weights, grid), grid)) - load(program, weights);
        return evaluate(error * error, DType::Float32);
    }
    const Tensor scales = format.axis < 0           ? Tensor::scalar(static_cast<float>(greatest / format.limit()))
                          : format.avoidsSaturation ? unsaturatingScales(weights, false, true)
                                                    : weightScales(weights, 1, format.bits);
    const Expr step = load(program, scales);
    const Expr own = load(program, weights);
    return evaluate(compute(Fn::Min, own * own, step * step / 12), DType::Float32);
}

/// Returns the scales of a usual smoothing, and the greatest magnitude that it leaves.
std::pair<Tensor, double> usualSmoothing(const ChannelRanges& extremes) {
    constexpr float kExponent = 0.65F;
    std::vector<float> scales(extremes.min.size());
    double greatest = 0;
    for (size_t c = 0; c < scales.size(); ++c) {
        const float reach = std::max({-extremes.min[c], extremes.max[c], 1e-6F});
        scales[c] = std::pow(reach, kExponent);
        greatest = std::max<double>(greatest, reach / scales[c]);
    }
    return {Tensor::of(scales), greatest};
}

}  // namespace

Estimator::Estimator(const Model& source, const Sites& sites, const Records& records,
                     std::shared_ptr<const Fisher> fisher, const Engine& engine)
    : sites_(sites),
      model_(canonicalOf(source)),
      groups_(model_),
      constant_(constantTensors(model_)),
      records_(records),
      fisher_(std::move(fisher)),
      engine_(engine) {}

std::vector<TensorId> Estimator::operandsOf(NodeId layer) const {
    if (!isConvOrMatMul(model_[layer])) return {};
    std::vector operands{model_[layer].input(0), model_[layer].input(1)};
    std::erase_if(operands, [&](TensorId id) { return constant_[id]; });
    return operands;
}

bool Estimator::isReached(NodeId layer) const {
    const std::vector<TensorId> operands = operandsOf(layer);
    return (operands.size() == 2 || fisher_->find(layer) != nullptr) && std::ranges::all_of(operands, [&](TensorId id) {
               return fisher_->find(layer, id) != nullptr && records_.find(id) != nullptr;
           });
}

double Estimator::tableLoss(const Recipe& recipe, const Format& format, NodeId table) const {
    const Model& folded = sites_.model;
    const Weight* weight = folded.weightOf(folded[table].input(0));
    const std::vector<float>& channels = fisher_->find(table)->outputs;
    if (weight == nullptr || weight->shape().back() != std::ssize(channels)) return 0;
    const ColumnReader reader(*weight, true);
    std::vector<int64_t> rows(std::min(reader.columns(), kSampledColumns));
    for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = i * reader.columns() / std::ssize(rows);
    WeightFormat stored = weightFormatOf(folded, folded[table], format, recipe, true);
    if (stored.block == 0) stored = {.axis = 0};
    const Tensor errors = squaredErrors(reader.take(rows), stored, configOf(format.precision).weights.type, {}, 0);
    return sumOf(compute(Fn::Mul, errors, Tensor::of(channels, {reader.depth(), 1}))) /
           static_cast<double>(rows.size());
}

double Estimator::weightLoss(const Recipe& recipe, const Format& format, NodeId layer, const Tensor& scales) const {
    const Model& folded = sites_.model;
    const LayerFisher* own = fisher_->find(layer);
    if (own == nullptr) return 0;
    if (!isConvOrMatMul(folded[layer])) return tableLoss(recipe, format, layer);
    const LayerMatrix layout(folded, folded[layer]);
    if (std::ssize(own->inputs) != layout.channels() || std::ssize(own->outputs) != layout.columns) return 0;
    const Weight& weight = *folded.weightOf(folded[layer].input(1));
    const WeightFormat stored = weightFormatOf(folded, folded[layer], format, recipe, sites_.tied.contains(layer));
    const bool searchesClipping = recipe.recovery != Recovery::None;
    Tensor energies = Tensor::of(own->inputs);
    if (scales.valid()) energies = compute(Fn::Div, energies, compute(Fn::Mul, scales, scales));
    const Key key = weight.key()
                        .with(energies)
                        .with(Tensor::of(own->outputs))
                        .with(formatted("loss in {} {}", format.text(),
                                        Shape{stored.axis, stored.bits, stored.block, stored.avoidsSaturation ? 1 : 0,
                                              searchesClipping ? 1 : 0}));
    const auto estimate = [&] {
        const ColumnSample sample =
            layout.groups == 1 ? ColumnSample::of(own->outputs, kSampledColumns) : ColumnSample();
        const Tensor columns = layout.isConv || sample.indices.empty()
                                   ? sample.takeFrom(layout.matrixOf(weight.value()))
                                   : ColumnReader(weight, layout.columnsFirst).take(sample.indices);
        Tensor outputs = sample.takeFrom(Tensor::of(own->outputs));
        if (sample.emphasis.valid())
            outputs = compute(Fn::Mul, outputs, compute(Fn::Mul, sample.emphasis, sample.emphasis));
        const Tensor errors =
            squaredErrors(layout.scaleInputs(columns, scales), stored, configOf(format.precision).weights.type,
                          searchesClipping ? energies : Tensor(), stored.axis < 0 ? weight.extent().greatest : 0);
        return Tensor::scalar(sumOf(compute(Fn::Mul, layout.scaleInputs(errors, energies), outputs)));
    };
    return engine_.store->get(key, estimate).item<double>();
}

double Estimator::activationLoss(const Recipe& recipe, const Format& format, TensorId id,
                                 const ActivationFisher& own) const {
    // A token's own range is about this many times the size of its values, so dynamic INT8 acts like a float format.
    constexpr double kUsualCrest = 6;
    const NumberType type = configOf(format.precision).activations;
    if (type.type == DType::Float32) return 0;
    if (isHalf(type.type)) return own.relativeLoss(relativeNoiseOf(type.type));
    const TensorRecord* record = records_.find(id);
    if (record == nullptr) return 0;
    const bool isSymmetric = recipe.isSymmetric();
    if (type.isDynamic) {
        // A picture has one range, and no token's is wider than the whole tensor's.
        const double asWhole =
            own.lossOf(Quantizer::covering(chooseRange(record->statistics, {Method::MinMax}), isSymmetric));
        const bool hasTokens = record->channelAxis != 1 || model_[id].type.rank() <= 2;
        return hasTokens ? std::min(asWhole, own.relativeLoss(std::pow(2 * kUsualCrest / 255, 2) / 12)) : asWhole;
    }
    const Range range = type.type == DType::Int8 ? chooseRange(record->statistics, recipe.calibration, isSymmetric)
                                                 : rangeWithHeadroom(record->statistics);
    return own.lossOf(Quantizer::covering(range, isSymmetric, type.type));
}

std::optional<LayerLoss> Estimator::lossIn(const Recipe& recipe, const Format& format, NodeId layer) const {
    if (!isReached(layer)) return std::nullopt;
    if (format.precision == Precision::Fp32) return LayerLoss();
    const Format resolved = recipe.resolve(format);
    LayerLoss loss{.weights = weightLoss(recipe, resolved, layer, {})};
    const std::vector<TensorId> operands = operandsOf(layer);
    for (const TensorId id : operands) loss.inputs += activationLoss(recipe, resolved, id, *fisher_->find(layer, id));
    if (format.precision == Precision::Int8 && recipe.recovery != Recovery::None && operands.size() == 1 &&
        !model_[layer].is("Conv"))
        if (const ChannelRanges extremes = inputExtremes(sites_.model, layer, records_); !extremes.min.empty()) {
            const auto [scales, greatest] = usualSmoothing(extremes);
            const LayerLoss smoothed{
                weightLoss(recipe, resolved, layer, scales),
                fisher_->find(layer, operands[0])->weightAfter(scales) * std::pow(2 * greatest / 255, 2) / 12};
            if (smoothed.total() < loss.total()) loss = smoothed;
        }
    if (const ActivationFisher* result = fisher_->find(resultOf(layer));
        result != nullptr && (halfTypeOf(format.precision) != DType::Undefined ||
                              recipe.targetRules().quantizesResult(model_, model_[layer], format.precision)))
        loss.output = activationLoss(recipe, resolved, resultOf(layer), *result);
    return loss;
}

std::optional<LayerLoss> Estimator::lossIn(const Plan& plan, NodeId layer) const {
    const Format format = plan.decisions[layer].formatIn(plan.recipe);
    if (!hasIntegerWeights(format.precision) || !isReached(layer)) return lossIn(plan.recipe, format, layer);
    const auto roundingOf = [&](TensorId id, const ActivationFisher& own) {
        if (const auto smoothed = plan.toSource.find(id); smoothed != plan.toSource.end() && smoothed->second.quantizer)
            return own.lossOf(*smoothed->second.quantizer, *smoothed->second.statistics, smoothed->second.scale);
        return plan.quantizers.contains(id) ? own.lossOf(plan.quantizers.at(id)) : 0;
    };
    Tensor scales;
    if (const auto factors = plan.weightsToSource.find(layer);
        factors != plan.weightsToSource.end() && factors->second.inputs.valid() &&
        factors->second.inputs.size() == std::ssize(fisher_->find(layer)->inputs))
        scales =
            compute(Fn::Div, Tensor::scalar(1.0F), factors->second.inputs.reshaped({factors->second.inputs.size()}));
    LayerLoss loss{.weights = weightLoss(plan.recipe, format, layer, scales)};
    for (const TensorId id : operandsOf(layer))
        loss.inputs += hasStaticRanges(format.precision)
                           ? roundingOf(id, *fisher_->find(layer, id))
                           : activationLoss(plan.recipe, format, id, *fisher_->find(layer, id));
    if (const ActivationFisher* result = fisher_->find(resultOf(layer));
        result != nullptr && plan.recipe.targetRules().quantizesResult(model_, model_[layer], format.precision))
        loss.output = roundingOf(resultOf(layer), *result);
    // GPTQ's gain was measured on the error of the weights and the input together, and all of it is the weights'.
    if (const auto steps = plan.recoveries.find(layer); steps != plan.recoveries.end())
        for (const RecoveryStep& step : steps->second)
            if (const double left = std::pow(10, -step.gain.value_or(0) / 10); step.algorithm == Algorithm::Gptq)
                loss.weights = std::max(loss.weights / 16, left * (loss.weights + loss.inputs) - loss.inputs);
    return loss;
}

}  // namespace ql
