
#include "core/quant/decide/activation_ranges.h"
#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/decide/range_chooser.h"

namespace ql {
namespace {

/// Shrinks the scale so that the quantizer's span stays within the bounds of the Clip that produces the tensor.
/// Rounding the zero point can put an end up to half a step past a bound. ONNX Runtime then neither drops the Clip nor
/// keeps it separate, and its optimiser produces a graph that does not load.
Quantizer keptWithin(Quantizer quantizer, const Model& model, TensorId id) {
    const std::optional<Bounds> bounds =
        model[id].producer.valid() ? clipBounds(model, model[model[id].producer]) : std::nullopt;
    if (!bounds || (quantizer.type != DType::UInt8 && quantizer.type != DType::UInt16)) return quantizer;
    const Range span = quantizer.span();
    const double step = quantizer.scale;
    for (const auto& [end, bound] : {std::pair<double, double>(-span.low, -bounds->low), {span.high, bounds->high}})
        if (bound > 0 && end > bound * (1 + 1e-6) && end < bound + step)
            quantizer.scale = std::min(quantizer.scale, std::nextafter(static_cast<float>(step * bound / end), 0.0F));
    return quantizer;
}

/// Returns the operands of MatMuls and Gemms of two activations that the target needs without a zero point. A first
/// operand that is never negative may stay unsigned, since its zero point is 0 anyway.
std::set<TensorId> signedOperands(const Draft& draft, const IdVector<TensorId, bool>& constant) {
    std::set<TensorId> operands;
    for (const NodeId id : draft.target().needsSignedOperands ? liveNodes(draft.model) : std::vector<NodeId>()) {
        const Node& node = draft.model[id];
        if (!node.isAny({"MatMul", "Gemm"}) || draft.precisionOf(id) != Precision::Int8 || constant[node.input(1)])
            continue;
        operands.insert(node.input(1));
        if (const TensorRecord* record = draft.records->find(node.input(0));
            record != nullptr && record->statistics.min < 0)
            operands.insert(node.input(0));
    }
    return operands;
}

/// Returns a RangeChooser that knows the tensors for which a layer's format overrides the recipe's symmetry. A tensor
/// has only one quantizer for each bit width, so its other readers get the same symmetry.
RangeChooser rangeChooserFor(const Draft& draft) {
    const Model& model = draft.model;
    const Plan& plan = draft.plan;
    const Symmetry unusual = plan.recipe.isSymmetric() ? Symmetry::Asymmetric : Symmetry::Symmetric;
    std::set<TensorId> inverted;
    for (const NodeId id : plan.decisions.ids()) {
        const Precision precision = draft.precisionOf(id);
        if (!hasStaticRanges(precision) || draft.groups.head[id] != id || draft.formatOf(id).symmetry != unusual)
            continue;
        for (const size_t slot : draft.roundedInputs(id)) inverted.insert(model[id].inputs[slot]);
        if (draft.target().quantizesResult(model, model[id], precision))
            for (const TensorId output : model[draft.groups.of(id).back()].outputs) inverted.insert(output);
    }
    RangeChooser chooser(model, *plan.source, plan.recipe, *draft.records, *draft.engine.store, plan.fisher.get());
    chooser.invertSymmetryOf(std::move(inverted));
    return chooser;
}

/// Returns the recipe's hand-set ranges for smoothed values, keyed by the tensor that holds those values. Warns about
/// each range that matches no smoothed tensor.
std::map<TensorId, Range> smoothedRangesOf(Draft& draft) {
    Plan& plan = draft.plan;
    std::map<std::string, Range> unused = plan.recipe.smoothedRanges;
    if (unused.empty()) return {};
    const auto labels = tensorLabels(*plan.source);
    std::map<TensorId, Range> ranges;
    for (const auto& [id, rescaled] : plan.toSource)
        if (labels.has(id) && draft.rescaledStatistics.contains(rescaled.holder))
            if (auto entry = unused.extract(labels[id])) ranges[rescaled.holder] = entry.mapped();
    for (const auto& [label, range] : unused)
        if (!plan.isPending)
            plan.warnings.push_back(
                formatted("'{}' is not smoothed here, so the recipe's smoothed range for it is not used", label));
    return ranges;
}

}  // namespace

void assignRanges(Draft& draft) {
    if (draft.records == nullptr) return;
    const Model& model = draft.model;
    const Recipe& recipe = draft.plan.recipe;
    const RangeChooser chooser = rangeChooserFor(draft);
    for (const std::string& label : chooser.unmatched())
        draft.plan.warnings.push_back(
            formatted("the recipe has a range for '{}', but the model has no such tensor", label));

    const IdVector<TensorId, bool> constant = constantTensors(model);
    const std::set<TensorId> isSigned = signedOperands(draft, constant);
    auto& quantizers = draft.plan.quantizers;
    auto& ranges = draft.plan.ranges;
    const auto assign = [&](TensorId id, DType format) {
        // A tensor without a record was added by a pass, and stays in float.
        if (quantizers.contains(id) || draft.records->find(id) == nullptr) return;
        ranges[id] = chooser.rangeOf(id, format);
        quantizers.emplace(
            id, keptWithin(Quantizer::covering(ranges[id], chooser.isSymmetric(id) || isSigned.contains(id), format),
                           model, id));
    };
    for (const NodeId id : liveNodes(model)) {
        if (!draft.groups.head.has(id) || draft.groups.head[id] != id || !hasStaticRanges(draft.precisionOf(id)))
            continue;
        const Node& node = model[id];
        const DType format = configOf(draft.precisionOf(id)).activations.type;
        for (const size_t slot : draft.roundedInputs(id))
            if (!constant[node.inputs[slot]]) assign(node.inputs[slot], format);
        if (!recipe.targetRules().quantizesResult(model, node, draft.precisionOf(id))) continue;
        if (node.is("Conv") && draft.target().quantizedResults == QuantizedResults::WhereRead) continue;
        for (const TensorId output : model[draft.groups.of(id).back()].outputs) {
            if (!output.valid()) continue;
            if (picksElements(node) && quantizers.contains(node.input(0)) &&
                quantizers.at(node.input(0)).format() == format && !chooser.isOverridden(output) &&
                !isSigned.contains(output) && chooser.isSymmetric(output) == chooser.isSymmetric(node.input(0))) {
                quantizers.emplace(output, quantizers.at(node.input(0)));
                ranges.emplace(output, ranges.at(node.input(0)));
            }
            assign(output, format);
        }
    }
}

void completeRanges(Draft& draft) {
    if (draft.plan.quantizers.empty()) return;
    Plan& plan = draft.plan;
    const Model& model = draft.model;
    const RangeChooser chooser = rangeChooserFor(draft);
    const std::set<TensorId> signedOnes = signedOperands(draft, constantTensors(model));
    const std::map<TensorId, Range> smoothedRanges = smoothedRangesOf(draft);
    const auto rangeOf = [&](TensorId id, DType format) {
        if (smoothedRanges.contains(id)) return smoothedRanges.at(id);
        const auto rescaled = draft.rescaledStatistics.find(id);
        return rescaled != draft.rescaledStatistics.end() ? chooser.rangeOf(id, rescaled->second, format)
                                                          : chooser.rangeOf(id, format);
    };
    const auto choose = [&](TensorId id, DType format) {
        const Range range = rangeOf(id, format);
        const bool isSigned = chooser.isSymmetric(id) || signedOnes.contains(id);
        return std::pair(range, keptWithin(Quantizer::covering(range, isSigned, format), model, id));
    };
    for (const auto& [id, statistics] : draft.rescaledStatistics)
        std::tie(plan.ranges[id], plan.quantizers[id]) = choose(id, plan.quantizers.at(id).format());
    for (auto& [id, rescaled] : plan.toSource)
        if (const auto found = draft.rescaledStatistics.find(rescaled.holder); found != draft.rescaledStatistics.end())
            rescaled.statistics = std::make_shared<const Statistics>(found->second);
    for (const NodeId reader : liveNodes(model)) {
        if (!draft.groups.head.has(reader) || draft.groups.head[reader] != reader ||
            !hasStaticRanges(draft.precisionOf(reader)))
            continue;
        const DType format = configOf(draft.precisionOf(reader)).activations.type;
        for (const size_t slot : draft.roundedInputs(reader))
            if (const TensorId id = model[reader].inputs[slot];
                plan.quantizers.contains(id) && plan.quantizers.at(id).format() != format)
                draft.secondQuantizers.try_emplace({id, format}, choose(id, format).second);
    }
}

}  // namespace ql
