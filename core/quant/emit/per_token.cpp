// Per-token scales for dynamic INT8: x × w becomes ((x / m) × w) × m, where m is each row's greatest magnitude. The
// MatMul in between is quantized like any other, with one dynamic range, which is all that runtimes have integer
// kernels for.
//
// A Gemm becomes a MatMul. ONNX Runtime has no such kernel for Gemm, and would dequantize its weights in every run,
// which is slower than FP32.
#include "core/model/operators.h"
#include "core/quant/emit/passes.h"

namespace ql {
namespace {

class TokenScaler {
public:
    explicit TokenScaler(Draft& draft) : draft_(draft), model_(draft.model), editor_(draft.editor()) {}

    void run() {
        for (const NodeId id : liveNodes(model_)) {
            current_ = id;
            const Node& node = model_[id];
            if (!hasDynamicRanges(draft_.precisionOf(id)) || !draft_.plan.weights.contains(id) ||
                !node.isAny({"MatMul", "Gemm"}) || node.flag("transA") || model_[node.input(0)].weight ||
                model_[node.input(1)].type.rank() != 2 || node.real("beta", 1) != 1)
                continue;
            if (node.is("Gemm")) makeMatMul();
            if (mayHaveSeveralRows(model_[model_[id].input(0)].type)) scaleRows();
        }
    }

private:
    static bool mayHaveSeveralRows(const ValueType& type) {
        const Shape sizes = type.sizes();
        return !type.dims ||
               (sizes.size() > 1 && std::count(sizes.begin(), sizes.end() - 1, 1) + 1 < std::ssize(sizes));
    }

    TensorId add(const std::string& op, std::vector<TensorId> inputs, const std::string& name,
                 ValueType type = {DType::Float32}, std::vector<Attribute> attributes = {}) {
        const TensorId output = editor_.addValue(model_[current_].graph, name, std::move(type));
        editor_.addNode(op, std::move(inputs), output, current_, std::move(attributes));
        return output;
    }

    /// Inserts `op` after the current node, with `operand` as its second input. The new node takes over the output
    /// tensor.
    void append(const std::string& op, TensorId operand, std::string_view suffix) {
        const TensorId output = model_[current_].output();
        editor_.addNode(op, {editor_.divertOutput(current_, 0, suffix), operand}, output, current_);
    }

    void makeMatMul() {
        if (model_[current_].flag("transB")) {
            RoundedWeights& rounded = draft_.plan.weights.at(current_);
            rounded.levels = draft_.transposed(rounded.levels);
            if (rounded.axis == 0) rounded.axis = 1;
            if (const auto factors = draft_.plan.weightsToSource.find(current_);
                factors != draft_.plan.weightsToSource.end())
                for (Tensor* factor : {&factors->second.inputs, &factors->second.outputs})
                    if (factor->valid()) *factor = factor->reshaped(alongAxis(factor->size(), factor->rank() - 1, 2));
        }
        const TensorId bias = model_[current_].input(2);
        model_[current_].op = "MatMul";
        model_[current_].attributes.clear();
        model_[current_].inputs.resize(2);
        if (bias.valid()) append("Add", bias, "_unbiased");
    }

    TensorId magnitudesOf(TensorId input) {
        constexpr int kWithAxesAsInput = 18;
        constexpr float kLeast = 1e-20F;  // avoids dividing a row of zeros by 0
        const std::string name = model_[input].name;
        const TensorId sizes = add("Abs", {input}, name + "_abs", model_[input].type);
        const auto list = [&](const std::string& title, int64_t value) {
            return draft_.addWeight(title, makeWeight(Tensor::of<int64_t>({value})));
        };
        // On a tensor of no rows, ONNX Runtime 1.26 and earlier ignore a negative axis, and keep all the columns. So
        // the axis counts from the front; or where the rank is unknown, a Slice takes the first column.
        const int64_t axis = std::max(model_[input].type.rank() - 1, -1);
        TensorId greatest = model_.opset() < kWithAxesAsInput
                                ? add("ReduceMax", {sizes}, name + "_max", {DType::Float32}, {{"axes", Shape{axis}}})
                                : add("ReduceMax", {sizes, list("last_axis", axis)}, name + "_max");
        if (axis < 0)
            greatest =
                add("Slice", {greatest, list("first_column", 0), list("second_column", 1), list("last_axis", -1)},
                    name + "_max_column");
        return add("Add", {greatest, draft_.addWeight("least_magnitude", makeWeight(Tensor::scalar(kLeast)))},
                   name + "_magnitude");
    }

    void scaleRows() {
        const TensorId input = model_[current_].input(0);
        auto& [scaled, magnitudes] = scaled_[{input, model_[current_].graph}];
        if (!scaled.valid()) {
            magnitudes = magnitudesOf(input);
            scaled = add("Div", {input, magnitudes}, model_[input].name + "_per_token", model_[input].type);
        }
        model_[current_].inputs[0] = scaled;
        append("Mul", magnitudes, "_per_token");
        draft_.plan.recoveries[current_].push_back({Algorithm::PerTokenScales});
    }

    Draft& draft_;
    Model& model_;
    Editor& editor_;
    NodeId current_;
    std::map<std::pair<TensorId, GraphId>, std::pair<TensorId, TensorId>> scaled_;
};

}  // namespace

void scalePerToken(Draft& draft) {
    if (draft.recovers()) TokenScaler(draft).run();
}

}  // namespace ql
