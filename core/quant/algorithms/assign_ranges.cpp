#include "core/model/operators.h"
#include "core/quant/algorithms/range_chooser.h"
#include "core/quant/passes.h"

namespace ql {
namespace {

/// A rounded zero point can put an end up to half a step past a Clip's bound. ONNX Runtime then neither drops the Clip
/// nor keeps it apart, and its optimiser makes a graph that does not load.
Quantizer keptWithin(Quantizer quantizer, const Model& model, TensorId id) {
    const std::optional<Bounds> bounds =
        model[id].producer.valid() ? clipBounds(model, model[model[id].producer]) : std::nullopt;
    if (!bounds || quantizer.type != DType::UInt8) return quantizer;
    const Range span = quantizer.span();
    const double step = quantizer.scale;
    for (const auto& [end, bound] : {std::pair<double, double>(-span.low, -bounds->low), {span.high, bounds->high}})
        if (bound > 0 && end > bound * (1 + 1e-6) && end < bound + step)
            quantizer.scale = std::min(quantizer.scale, std::nextafter(static_cast<float>(step * bound / end), 0.0F));
    return quantizer;
}

}  // namespace

void assignRanges(PassContext& context) {
    if (context.records == nullptr) return;
    const Model& model = context.model;
    const Recipe& recipe = context.result.recipe;
    const RangeChooser chooser(model, *context.result.source, recipe, *context.records, *context.engine.store);
    for (const std::string& label : chooser.unmatched())
        context.result.warnings.push_back(
            text("the recipe has a range for '", label, "', but the model has no such tensor"));

    const IdVector<TensorId, bool> constant = constantTensors(model);
    auto& quantizers = context.result.quantizers;
    auto& ranges = context.result.ranges;
    const auto assign = [&](TensorId id) {
        // One without a record was made by a pass, and stays in float.
        if (quantizers.contains(id) || context.records->find(id) == nullptr) return;
        ranges[id] = chooser.rangeOf(id);
        quantizers.emplace(id, keptWithin(Quantizer::covering(ranges[id], recipe.isSymmetric()), model, id));
    };
    for (const NodeId id : liveNodes(model)) {
        if (!context.groups.head.has(id) || context.groups.head[id] != id || !hasStaticRanges(context.precisionOf(id)))
            continue;
        const Node& node = model[id];
        for (const size_t slot : quantizedInputs(model, node))
            if (!constant[node.inputs[slot]]) assign(node.inputs[slot]);
        if (!quantizesResult(model, node, recipe)) continue;
        for (const TensorId output : model[context.groups.of(id).back()].outputs) {
            if (!output.valid()) continue;
            if (picksElements(node) && quantizers.contains(node.input(0)) && !chooser.isOverridden(output)) {
                quantizers.emplace(output, quantizers.at(node.input(0)));
                ranges.emplace(output, ranges.at(node.input(0)));
            }
            assign(output);
        }
    }
}

void assignRescaledRanges(PassContext& context) {
    if (context.rescaledStatistics.empty()) return;
    Plan& plan = context.result;
    const RangeChooser chooser(context.model, *plan.source, plan.recipe, *context.records, *context.engine.store);
    for (const auto& [id, statistics] : context.rescaledStatistics) {
        plan.ranges[id] = chooser.rangeOf(id, statistics);
        plan.quantizers[id] =
            keptWithin(Quantizer::covering(plan.ranges[id], plan.recipe.isSymmetric()), context.model, id);
    }
}

}  // namespace ql
