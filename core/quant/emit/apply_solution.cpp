// Puts the sites' solutions into the graph that is being quantized.

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/emit/passes.h"
#include "core/quant/statistics/layer_matrix.h"
#include "kernels/expression.h"
#include "kernels/movement.h"

namespace ql {
namespace {

Tensor combine(Fn fn, const Tensor& a, const Tensor& b) {
    return a.valid() && b.valid() ? compute(fn, a, b) : a.valid() ? a : b;
}

class SolutionApplier {
public:
    SolutionApplier(Draft& draft, const Solution& solution)
        : draft_(draft), plan_(draft.plan), model_(draft.model), editor_(draft.editor()), solution_(solution) {}

    void run() {
        for (const SolvedSite& each : solution_.solved)
            for (const auto& [id, layer] : each.solution->layers)
                if (std::ranges::count(each.layers, id) > 0) adopt(id, layer, *each.solution);
        const Uses uses(model_);
        for (const SolvedSite& each : solution_.solved)
            if (!each.solution->rescale.isIdentity()) rescale(each, uses);
    }

private:
    bool isStatic(NodeId id) const { return hasStaticRanges(draft_.precisionOf(id)); }

    void setConstant(ScalePath::Slot slot, const std::string& name, const WeightPtr& weight) {
        const TensorId id = draft_.addWeight(name, weight);
        std::vector<TensorId>& inputs = model_[slot.first].inputs;
        inputs.resize(std::max(inputs.size(), slot.second + 1));
        inputs[slot.second] = id;
    }

    /// Records that the tensor now holds (former value - shift) / scale, and marks its name as rescaled.
    void noteRescaled(TensorId id, const Rescale& by) {
        if (!plan_.toSource.contains(id))
            model_[id].name = editor_.freshValueName(formatted("{}{}", model_[id].name, kRescaledSuffix));
        RescaledTensor& known = plan_.toSource[id];
        known.holder = id;
        if (by.shift.valid()) known.shift = combine(Fn::Add, combine(Fn::Mul, by.shift, known.scale), known.shift);
        known.scale = combine(Fn::Mul, known.scale, by.scale);
    }

    void addToBias(NodeId id, const Tensor& change, const Tensor& offset) {
        const std::string name = model_[model_[id].input(1)].name + "_corrected_bias";
        const std::optional<ScalePath::Slot> slot = biasSlot(draft_, id);
        if (!slot) {
            const TensorId output = model_[id].output();
            editor_.addNode("Add",
                            {editor_.divertOutput(id, 0, offset.valid() ? kRescaledSuffix : "_unbiased"),
                             draft_.addWeight(name, makeWeight(change))},
                            output, id);
            return;
        }
        const Weight* bias = model_.weightOf(model_[slot->first].input(slot->second));
        setConstant(*slot, name, makeWeight(bias != nullptr ? compute(Fn::Add, bias->value(), change) : change));
        model_[id].erase("beta");
        if (slot->first != id && offset.valid()) noteRescaled(model_[id].output(), {.shift = offset});
    }

    void adopt(NodeId id, const LayerSolution& layer, const SiteSolution& site) {
        const LayerMatrix layout(model_, model_[id]);
        plan_.weights[id] = layer.weights;
        if (!layer.steps.empty()) plan_.recoveries[id] = layer.steps;
        if (site.rescale.scale.valid())
            plan_.weightsToSource[id].inputs =
                layout.alongWeights(compute(Fn::Div, Tensor::scalar(1.0F), site.rescale.scale));
        // The correction for the input's quantization holds only for the range that it was measured with.
        const auto quantizer = plan_.quantizers.find(model_[id].input(0));
        const bool isAsMeasured = !isStatic(id) || (site.rescale.isIdentity() && quantizer != plan_.quantizers.end()
                                                        ? std::abs(quantizer->second.scale / site.step - 1) < 0.02F
                                                        : plan_.recipe.calibration.method == Calibration().method);
        if (const Tensor change =
                combine(Fn::Add, layer.offset, isAsMeasured ? layer.fullCorrection : layer.correction);
            change.valid())
            addToBias(id, change, layer.offset);
    }

    /// Returns the site's scale path in the draft's graph, or nullopt if it has none, or if a quantized or 16-bit node
    /// on the path prevents folding.
    std::optional<ScalePath> foldablePath(const Site& site, const Rescale& by, const LayerMatrix& layout,
                                          const Uses& uses) const {
        if (!site.path) return std::nullopt;
        std::optional<ScalePath> path = findScalePath(model_, uses, site.input, layout);
        if (!path || (by.shift.valid() && !path->shift)) return std::nullopt;
        const auto isInTheWay = [&](TensorId id) {
            const NodeId producer = model_[id].producer;
            const bool hasRoundedOperand =
                draft_.groups.head.has(producer) && draft_.groups.head[producer] == producer &&
                producer != path->upstreamLayer && quantizesActivations(draft_.precisionOf(producer));
            return (id != site.input && plan_.quantizers.contains(id)) || hasRoundedOperand ||
                   halfTypeOf(draft_.precisionOf(producer)) != DType::Undefined;
        };
        return std::ranges::any_of(path->tensors, isInTheWay) ? std::nullopt : path;
    }

    void foldIntoLayer(NodeId id, const Tensor& scale) {
        const LayerMatrix layout(model_, model_[id]);
        const Tensor along = scale.reshaped(alongAxis(scale.size(), layout.columnsFirst ? 0 : 1, layout.shape.size()));
        plan_.weightsToSource[id].outputs = along;
        if (const auto fitted = plan_.weights.find(id); fitted != plan_.weights.end()) {
            Tensor& scales = fitted->second.levels ? fitted->second.scales : fitted->second.blocks.matrix.scales;
            scales = compute(Fn::Div, scales, scale.reshaped(alongAxis(scale.size(), 0, scales.rank())));
            return;
        }
        const Value old = model_[model_[id].input(1)];
        setConstant({id, 1}, formatted("{}{}", old.name, kRescaledSuffix),
                    draft_.derive(old.weight->key().with("divided by").with(along),
                                  [&] { return compute(Fn::Div, old.weight->value(), along); }));
    }

    /// Folds the rescaling into the constants on the path.
    void fold(const ScalePath& path, const Rescale& by, const LayerMatrix& layout) {
        std::set<ScalePath::Slot> slots(path.operands.begin(), path.operands.end());
        if (by.shift.valid() && path.shift) slots.insert(*path.shift);
        for (const ScalePath::Slot& slot : slots) {
            const TensorId old = model_[slot.first].input(slot.second);
            const Tensor values =
                old.valid() ? model_[old].weight->value() : Tensor::zeros(DType::Float32, by.scale.shape());
            const Rescale own{by.scale, slot == path.shift ? by.shift : Tensor()};
            setConstant(
                slot,
                formatted("{}{}", old.valid() ? model_[old].name : model_[slot.first].name + "_bias", kRescaledSuffix),
                makeWeight(own.fromSource(values.reshaped(by.scale.shape())).reshaped(values.shape())));
        }
        if (path.upstreamLayer.valid()) foldIntoLayer(path.upstreamLayer, by.scale);
        for (size_t i = 0; i < path.tensors.size(); ++i)
            noteRescaled(path.tensors[i], {layout.alongInput(by.scale), i < path.shifted ? by.shift : Tensor()});
    }

    TensorId insert(const std::string& op, TensorId input, const Tensor& operand, const std::string& name,
                    NodeId layer) {
        const TensorId output = editor_.addValue(model_[layer].graph, name, model_[input].type);
        editor_.addNode(
            op,
            {input, draft_.addWeight(formatted("{}{}", name, op == "Mul" ? "_factor" : "_shift"), makeWeight(operand))},
            output, layer);
        return output;
    }

    /// Rescales the site's input: by folding if that is possible, and otherwise by inserting nodes before the layers.
    void rescale(const SolvedSite& solved, const Uses& uses) {
        const Site& site = *solved.site;
        const SiteSolution& solution = *solved.solution;
        const std::vector<NodeId>& layers = solved.layers;
        const Precision precision = solved.format.precision;
        const Rescale& by = solution.rescale;
        const LayerMatrix layout(solution_.sites->model, solution_.sites->model[site.layers[0]]);
        const std::string name = model_[site.input].name;
        const bool isForAll = site.equalization.valid() || layers == site.layers;
        if (const std::optional<ScalePath> path = isForAll ? foldablePath(site, by, layout, uses) : std::nullopt) {
            fold(*path, by, layout);
            if (plan_.quantizers.contains(site.input)) draft_.rescaledStatistics[site.input] = solution.statistics;
            if (!layers.empty()) return;
            const TensorId restored =
                insert("Mul", site.input, layout.alongInput(by.scale), name + "_restored", site.layers[0]);
            model_[site.layers[0]].inputs[0] = restored;
            return;
        }
        if (layers.empty()) return;
        TensorId holder = site.input;
        if (by.shift.valid())
            holder = insert("Sub", holder, by.shift, formatted("{}{}_centred", name, kRescaledSuffix), layers[0]);
        holder = insert("Mul", holder, layout.alongInput(compute(Fn::Div, Tensor::scalar(1.0F), by.scale)),
                        formatted("{}{}", name, kRescaledSuffix), layers[0]);
        for (const NodeId id : layers) model_[id].inputs[0] = holder;
        if (hasStaticRanges(precision)) {
            draft_.rescaledStatistics[holder] = solution.statistics;
            plan_.quantizers[holder] = {configOf(precision).activations.type};  // completeRanges() fills in the rest
        }
        plan_.toSource.try_emplace(site.input, RescaledTensor{{layout.alongInput(by.scale), by.shift}, holder});
        const auto stillRounds = [&](NodeId reader) {
            return isStatic(reader) && draft_.groups.head.has(reader) &&
                   std::ranges::count(model_[reader].inputs, site.input) > 0;
        };
        if (draft_.isQuantizedByProducer(site.input) || std::ranges::any_of(uses.readers[site.input], stillRounds))
            return;
        plan_.quantizers.erase(site.input);
        plan_.ranges.erase(site.input);
    }

    Draft& draft_;
    Plan& plan_;
    Model& model_;
    Editor& editor_;
    const Solution& solution_;
};

}  // namespace

void applySolution(Draft& draft, const Solution& solution) {
    if (!solution.solved.empty()) SolutionApplier(draft, solution).run();
}

}  // namespace ql
