#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/precision/lowering.h"

namespace ql {
namespace {

/// Outside this range, the node's result does not depend on its first input.
Range rangeThatMatters(const Model& model, const Node& node) {
    if (const auto bounds = clipBounds(model, node)) return {bounds->low, bounds->high};
    if (node.is("HardSwish")) return {-3, HUGE_VAL};
    const double alpha = node.is("HardSigmoid") ? node.real("alpha", 0.2F) : 0;
    if (alpha <= 0) return {-HUGE_VAL, HUGE_VAL};
    return {-node.real("beta", 0.5F) / alpha, (1 - node.real("beta", 0.5F)) / alpha};
}

class Assigner {
public:
    explicit Assigner(Lowering& lowering)
        : lowering_(lowering), model_(lowering.model), uses_(model_), constant_(constantTensors(model_)) {
        const Recipe& recipe = lowering.result.recipe;
        if (recipe.ranges.empty()) return;
        const auto labels = tensorLabels(*lowering.result.source);
        std::map<std::string, Range> unused = recipe.ranges;
        for (const TensorId id : labels.ids())
            if (auto entry = unused.extract(labels[id])) overrides_[id] = entry.mapped();
        for (const auto& [label, range] : unused)
            lowering.result.warnings.push_back(
                text("the recipe has a range for '", label, "', but the model has no such tensor"));
    }

    void assignUnit(NodeId head) {
        const Node& node = model_[head];
        for (const size_t slot : quantizedInputs(model_, node))
            if (!constant_[node.inputs[slot]]) assign(node.inputs[slot]);
        if (!quantizesResult(model_, node, lowering_.result.recipe)) return;
        auto& quantizers = lowering_.result.quantizers;
        for (const TensorId output : model_[lowering_.units.of(head).back()].outputs) {
            if (!output.valid()) continue;
            if (picksElements(node) && quantizers.contains(node.input(0)) && !overrides_.contains(output))
                quantizers.emplace(output, quantizers.at(node.input(0)));
            assign(output);
        }
    }

private:
    void assign(TensorId id) {
        const Recipe& recipe = lowering_.result.recipe;
        if (lowering_.result.quantizers.contains(id)) return;
        const TensorRecord* record = lowering_.records->find(id);
        if (record == nullptr) return;  // a pass made it: it stays in float
        const auto chosen = overrides_.find(id);
        const Range range = chosen != overrides_.end() ? chosen->second : calibrate(id, record->statistics);
        lowering_.result.quantizers.emplace(id, Quantizer::covering(range, recipe.isSymmetric()));
    }

    Range calibrate(TensorId id, const Statistics& statistics) const {
        const Recipe& recipe = lowering_.result.recipe;
        Range range = chooseRange(statistics, recipe.calibration, recipe.isSymmetric());
        if (uses_.isOutput[id] || uses_.readers[id].empty()) return range;
        Range matters;
        for (const NodeId reader : uses_.readers[id]) {
            const Range part = rangeThatMatters(model_, model_[reader]);
            matters = {std::min(matters.low, part.low), std::max(matters.high, part.high)};
        }
        return {std::max(range.low, matters.low), std::min(range.high, matters.high)};
    }

    Lowering& lowering_;
    const Model& model_;
    Uses uses_;
    IdVector<TensorId, bool> constant_;
    std::map<TensorId, Range> overrides_;
};

}  // namespace

void assignRanges(Lowering& lowering) {
    if (lowering.records == nullptr) return;
    Assigner assigner(lowering);
    for (const NodeId id : liveNodes(lowering.model))
        if (lowering.units.head.has(id) && lowering.units.head[id] == id && lowering.precisionOf(id) == Precision::Int8)
            assigner.assignUnit(id);
}

}  // namespace ql
