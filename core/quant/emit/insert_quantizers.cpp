
#include "core/model/operators.h"
#include "core/quant/emit/passes.h"
#include "kernels/expression.h"
#include "kernels/float8.h"

namespace ql {
namespace {

Tensor zeroPointOf(const Quantizer& quantizer) {
    return isInteger(quantizer.type) ? Tensor::scalar(quantizer.zero).to(quantizer.type)
                                     : Tensor::zeros(quantizer.type, {});
}

class QdqInserter {
public:
    explicit QdqInserter(Draft& draft)
        : draft_(draft), model_(draft.model), editor_(draft.editor()), recipe_(draft.plan.recipe) {}

    void run() {
        for (const NodeId id : liveNodes(model_)) {
            current_ = id;
            if (!quantizesActivations(draft_.precisionOf(id))) continue;
            if (!draft_.groups.head.has(id)) {
                if (isAddedBias(model_[id])) quantizeOutputs(model_[id].outputs);
                continue;
            }
            const NodeId head = draft_.groups.head[id];
            if (isEmbedding(model_, model_[id])) {
                quantizeEmbedding();
                continue;
            }
            if (head == id) quantizeInputs();

            if (recipe_.targetRules().quantizesResult(model_, model_[head], draft_.precisionOf(id)))
                quantizeOutputs(model_[draft_.groups.of(id).back()].outputs);
        }
    }

private:
    /// The three inputs of a DQ: the quantized tensor, its scale and its zero point.
    using Quantized = std::vector<TensorId>;

    /// Whether the node is a bias Add that recovery put after a layer without a bias. The layer's output Q must then
    /// follow this Add.
    bool isAddedBias(const Node& node) const {
        const Node& layer = model_[node.origin];
        return node.is("Add") && isConvOrMatMul(layer) && node.input(0) == layer.output() &&
               recipe_.targetRules().quantizesResult(model_, layer, draft_.precisionOf(node.origin));
    }

    GraphId graph() const { return model_[current_].graph; }
    std::string nameOf(TensorId id, std::string_view suffix) const {
        return formatted("{}{}", model_[id].name, suffix);
    }

    /// Adds an initializer to the current node's own graph. If its constants are in an outer graph, ONNX Runtime's
    /// fused Conv drops its bias, or fails.
    TensorId constant(const std::string& name, Tensor value) {
        return draft_.addWeight(name, makeWeight(std::move(value)), graph());
    }

    /// Adds quantized weights. A matrix or a table goes in the main graph, where the branches of a merged decoder share
    /// it. A Conv's weights must be in the Conv's own graph, like its other constants.
    TensorId addLevels(const std::string& name, const WeightPtr& levels) {
        return draft_.addWeight(name, levels, levels->shape().size() == 2 ? kMainGraph : graph());
    }

    TensorId add(const std::string& op, std::vector<TensorId> inputs, const std::string& name, ValueType type,
                 std::vector<Attribute> attributes = {}) {
        const TensorId output = editor_.addValue(graph(), name, std::move(type));
        editor_.addNode(op, std::move(inputs), output, current_, std::move(attributes));
        return output;
    }

    ValueType retyped(TensorId id, DType type) const { return {type, model_[id].type.dims}; }

    TensorId dequantize(TensorId original, Quantized parts) {
        return add("DequantizeLinear", std::move(parts), nameOf(original, "_dequantized"),
                   retyped(original, DType::Float32));
    }

    Quantized quantizeWith(TensorId original, TensorId value, TensorId scale, TensorId zero) {
        return {add("QuantizeLinear", {value, scale, zero}, nameOf(original, "_quantized"),
                    retyped(original, model_.typeOf(zero))),
                scale, zero};
    }

    Quantized quantizeStatically(TensorId original, TensorId value, const Quantizer& quantizer) {
        const TensorId scale = constant(nameOf(original, "_scale"), Tensor::scalar(quantizer.scale));
        return quantizeWith(original, value, scale, constant(nameOf(original, "_zero_point"), zeroPointOf(quantizer)));
    }

    bool isSymmetric() const { return draft_.formatOf(current_).symmetry != Symmetry::Asymmetric; }

    Quantized quantizeDynamically(TensorId id) {
        const ValueType scalar = ValueType::of(DType::Float32, {});
        if (!isSymmetric()) {
            const TensorId values =
                add("DynamicQuantizeLinear", {id}, nameOf(id, "_quantized"), retyped(id, DType::UInt8));
            const TensorId scale = editor_.addValue(graph(), nameOf(id, "_scale"), scalar);
            const TensorId zero = editor_.addValue(graph(), nameOf(id, "_zero_point"), ValueType::of(DType::UInt8, {}));
            model_[scale].producer = model_[zero].producer = model_[values].producer;
            return model_[model_[values].producer].outputs = {values, scale, zero};
        }
        const TensorId sizes = add("Abs", {id}, nameOf(id, "_abs"), model_[id].type);
        const TensorId greatest = add("ReduceMax", {sizes}, nameOf(id, "_max"), scalar, {{"keepdims", int64_t{0}}});
        const TensorId step =
            add("Div", {greatest, constant("int8_levels", Tensor::scalar(127.0F))}, nameOf(id, "_step"), scalar);
        const TensorId scale = add("Max", {step, constant("least_scale", Tensor::scalar(1e-20F))}, nameOf(id, "_scale"),
                                   scalar);  // an all-zero input must not get a scale of 0
        return quantizeWith(id, id, scale, constant("int8_zero_point", Tensor::zeros(DType::Int8, {})));
    }

    /// Returns the activation after a Q and DQ, or unchanged if it has no quantizer. Runtimes fuse a DQ only with nodes
    /// of its own graph, so each graph gets its own.
    TensorId readActivation(TensorId id) {
        const bool isDynamic = hasDynamicRanges(draft_.precisionOf(current_));
        const Quantizer* quantizer = draft_.quantizerFor(current_, id);
        if (!isDynamic && quantizer == nullptr) return id;
        const DType dynamicType = isSymmetric() ? DType::Int8 : DType::UInt8;
        TensorId& read =
            isDynamic ? dynamic_[{id, graph(), dynamicType}] : dequantized_[{id, graph(), quantizer->type}];
        if (read.valid()) return read;
        // A tensor that its producer quantized in this graph was found above. One from an outer graph gets a new Q
        // here, because ONNX Runtime would optimise the outer Q away without seeing that a branch reads it.
        return read = dequantize(id, isDynamic ? quantizeDynamically(id) : quantizeStatically(id, id, *quantizer));
    }

    TensorId readWeight(const std::string& name, const WeightPtr& levels, const Tensor& scales, int64_t axis) {
        Quantized parts{addLevels(name + "_quantized", levels)};
        parts.push_back(constant(name + "_scale", scales));
        if (levels->type() != DType::Int32)
            parts.push_back(constant(name + "_zero_point", Tensor::zeros(levels->type(), scales.shape())));
        return add("DequantizeLinear", parts, name + "_dequantized", ValueType::of(DType::Float32, levels->shape()),
                   scales.rank() == 0 ? std::vector<Attribute>() : std::vector<Attribute>{{"axis", axis}});
    }

    /// Quantizes a constant that is not a layer's weights the way that an activation would be, and returns its DQ's
    /// output.
    TensorId readConstant(TensorId id) {
        const Tensor values = model_[id].weight->value();
        const auto [low, high] = cpu::finiteRange(values);
        const Quantizer quantizer =
            Quantizer::covering({low, high}, isSymmetric(), configOf(draft_.precisionOf(current_)).activations.type);
        Program program;
        const Tensor levels =
            isInteger(quantizer.type)
                ? evaluate(quantize(load(program, values), quantizer.scale, quantizer.zero, quantizer.type),
                           DType::Float32, quantizer.type)
                : toFloat8(compute(Fn::Div, values, Tensor::scalar(quantizer.scale)));
        return dequantize(id, {constant(nameOf(id, "_quantized"), levels),
                               constant(nameOf(id, "_scale"), Tensor::scalar(quantizer.scale)),
                               constant(nameOf(id, "_zero_point"), zeroPointOf(quantizer))});
    }

    void setInput(size_t slot, TensorId tensor) { model_[current_].inputs[slot] = tensor; }

    void quantizeLayerWeights(const Node& layer) {
        const RoundedWeights& rounded = draft_.plan.weights.at(current_);
        if (const auto& [reader, slot] = rounded.biasSlot; rounded.bias) {
            const TensorId bias =
                readWeight(nameOf(model_[reader].input(slot), ""), rounded.bias, rounded.biasScales, 0);
            model_[reader].inputs[slot] = bias;
        }
        const bool needsMark =
            draft_.plan.weightsToSource.contains(current_) && !model_[layer.input(1)].name.ends_with(kRescaledSuffix);
        setInput(1, readWeight(nameOf(layer.input(1), needsMark ? kRescaledSuffix : ""), rounded.levels, rounded.scales,
                               rounded.axis));
    }

    void quantizeInputs() {
        const Node node = model_[current_];
        for (const size_t slot : draft_.roundedInputs(current_)) {
            const TensorId input = node.inputs[slot];
            if (model_[input].weight && isConvOrMatMul(node) && slot == 1) {
                quantizeLayerWeights(node);
            } else {
                setInput(slot, model_[input].weight ? readConstant(input) : readActivation(input));
            }
        }
    }

    /// Adds a Q and DQ after the current node's outputs. The original tensor becomes the DQ's output, so that every
    /// reader sees the quantized value under the old name.
    void quantizeOutputs(
        const std::vector<TensorId> groupOutputs) {  // NOLINT(performance-unnecessary-value-param): the table moves
        for (size_t slot = 0; slot < groupOutputs.size(); ++slot) {
            const TensorId output = groupOutputs[slot];
            if (model_[current_].output(slot) != output || !draft_.plan.quantizers.contains(output)) continue;
            const TensorId exact = editor_.divertOutput(current_, slot, "_float");
            const Quantizer& quantizer = draft_.plan.quantizers.at(output);
            editor_.addNode("DequantizeLinear", quantizeStatically(output, exact, quantizer), output, current_);
            dequantized_[{output, graph(), quantizer.type}] = output;
        }
    }

    /// Makes the current Gather read the int8 `table`, and returns the gathered levels as floats, not yet scaled.
    TensorId gatherLevels(TensorId table) {
        if (draft_.target().gathersInt8) return lookUpLevels(draft_, current_, table);
        const TensorId rows = editor_.divertOutput(current_, 0, "_rows");
        const TensorId one = constant("unit_scale", Tensor::scalar(1.0F));
        const TensorId zero = constant("int8_zero_point", Tensor::zeros(DType::Int8, {}));
        setInput(0, dequantize(table, {table, one, zero}));
        return dequantize(rows, quantizeWith(rows, rows, one, zero));
    }

    void quantizeEmbedding() {
        const TensorId table = model_[current_].input(0);
        const TensorId output = model_[current_].output();
        const RoundedWeights& rounded = draft_.plan.weights.at(current_);
        const TensorId widened = gatherLevels(addLevels(nameOf(table, "_quantized"), rounded.levels));
        const TensorId rowScales = lookUpScales(draft_, current_, nameOf(table, ""), rounded.scales);
        if (!rounded.columnScales.valid()) return void(editor_.addNode("Mul", {widened, rowScales}, output, current_));
        const TensorId rows = add("Mul", {widened, rowScales}, nameOf(output, kRescaledSuffix), model_[output].type);
        editor_.addNode("Mul", {rows, constant(nameOf(table, "_column_scale"), rounded.columnScales)}, output,
                        current_);
    }

    Draft& draft_;
    Model& model_;
    Editor& editor_;
    const Recipe& recipe_;
    NodeId current_;  // the node being quantized
    /// The DQ outputs made so far for static and for dynamic quantization, by tensor, graph and quantized type.
    std::map<std::tuple<TensorId, GraphId, DType>, TensorId> dequantized_, dynamic_;
};

}  // namespace

void insertQuantizers(Draft& draft) { QdqInserter(draft).run(); }

}  // namespace ql
