
#include "core/model/operators.h"
#include "core/quant/emit/export.h"
#include "core/quant/emit/half_scales.h"
#include "core/quant/emit/passes.h"
#include "kernels/expression.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr std::string_view kOrtDomain = "com.microsoft";
constexpr std::string_view kHalfSuffix = "_fp16";

/// Returns a [columns, count] tensor with one value in each byte, as the input of a DQ needs it.
Tensor unpacked(const BlockMatrix& matrix, DType type, int64_t count,
                const std::function<int(int64_t, int64_t)>& valueAt) {
    Tensor values(type, {matrix.columns, count});
    for (int64_t column = 0; column < matrix.columns; ++column)
        for (int64_t k = 0; k < count; ++k) values.data<uint8_t>()[column * count + k] = valueAt(column, k);
    return values;
}

class WeightOnlyEmitter {
public:
    explicit WeightOnlyEmitter(Draft& draft) : draft_(draft), model_(draft.model), editor_(draft.editor()) {}

    void run() {
        const std::set<Key> halfScaled = weightsWithHalfScales(draft_);
        for (const auto& [id, rounded] : draft_.plan.weights) {
            if (!isWeightOnly(draft_.precisionOf(id))) continue;
            current_ = id;
            const bool isTable = !isConvOrMatMul(model_[id]);
            name_ = model_[model_[id].input(isTable ? 0 : 1)].name;
            if (draft_.plan.weightsToSource.contains(id) && !name_.ends_with(kRescaledSuffix)) name_ += kRescaledSuffix;
            if (!rounded.blocks.levels) {
                TensorId& widened = widened_[{rounded.levels->key(), Key().with(rounded.scales)}];
                if (!widened.valid()) widened = widenChannels(draft_, id, name_, rounded);
                setInput(isTable ? 0 : 1, widened);
            } else if (draft_.target().blocks.reader != BlockRules::Reader::MatMulNBits) {
                setInput(isTable ? 0 : 1, dequantizeBlocks(rounded.blocks, isTable || model_[id].flag("transB")));
            } else if (isTable) {
                gatherBlocks(rounded.blocks, halfScaled.contains(rounded.blocks.levels->key()));
            } else {
                multiplyByBlocks(rounded.blocks, halfScaled.contains(rounded.blocks.levels->key()));
            }
            if (rounded.columnScales.valid())
                append("Mul", {constant("_column_scale", rounded.columnScales)}, kRescaledSuffix);
        }
    }

private:
    void setInput(size_t slot, TensorId tensor) { model_[current_].inputs[slot] = tensor; }

    /// Adds an initializer to the main graph, where the branches of a merged decoder share it.
    TensorId constant(std::string_view suffix, const Tensor& value) {
        return draft_.addWeight(formatted("{}{}", name_, suffix), makeWeight(value));
    }

    TensorId add(const std::string& op, std::vector<TensorId> inputs, std::string_view suffix, ValueType type,
                 std::vector<Attribute> attributes = {}) {
        TensorId& output = made_[{op, inputs}];
        if (output.valid()) return output;
        output = editor_.addValue(kMainGraph, formatted("{}{}", name_, suffix), std::move(type));
        editor_.addNode(op, std::move(inputs), output, current_, std::move(attributes));
        return output;
    }

    /// Inserts `op` after the current node, or after the last node appended to it. The new node takes over the output
    /// tensor.
    void append(const std::string& op, std::vector<TensorId> operands, std::string_view suffix) {
        const TensorId output = model_[last()].output();
        operands.insert(operands.begin(), editor_.divertOutput(last(), 0, suffix));
        appended_[current_] = editor_.addNode(op, std::move(operands), output, current_);
    }
    NodeId last() const { return appended_.contains(current_) ? appended_.at(current_) : current_; }

    TensorId dequantizeBlocks(const BlockWeights& blocks, bool columnsFirst) {
        const BlockMatrix& matrix = blocks.matrix;
        // OpenVINO gets a DQ of [rows, blocks, block] and a Reshape. In that form, tables stay compressed in memory
        // too.
        const bool isStacked = draft_.target().blocks.reader == BlockRules::Reader::DequantizeStacked;
        const auto oriented = [&](const Tensor& x) {
            if (isStacked) return x.reshaped({matrix.columns, matrix.blocks(), x.dim(1) / matrix.blocks()});
            return columnsFirst ? x : transpose(x, {1, 0});
        };
        const auto [withZeros, without] =
            matrix.bits == 4 ? std::pair(DType::UInt4, DType::Int4) : std::pair(DType::UInt8, DType::Int8);
        const DType type = matrix.zeros.valid() ? withZeros : without;
        const int middle = matrix.zeros.valid() ? 0 : 1 << (matrix.bits - 1);
        const WeightPtr levels =
            draft_.derive(blocks.levels->key().with(isStacked      ? "unpacked blocks"
                                                    : columnsFirst ? "unpacked rows"
                                                                   : "unpacked columns"),
                          [&] {
                              return oriented(unpacked(matrix, type, matrix.depth, [&](int64_t column, int64_t k) {
                                  return matrix.levelAt(column, k) - middle;
                              }));
                          });
        std::vector inputs{draft_.addWeight(name_ + "_quantized", levels), constant("_scale", oriented(matrix.scales))};
        if (matrix.zeros.valid())
            inputs.push_back(constant("_zero_point",
                                      oriented(unpacked(matrix, type, matrix.blocks(), [&](int64_t column, int64_t b) {
                                          return static_cast<int>(matrix.zeroAt(column, b));
                                      }))));
        const TensorId values =
            add("DequantizeLinear", inputs, "_dequantized", ValueType::of(DType::Float32, levels->shape()),
                {{"axis", int64_t{isStacked      ? 2
                                  : columnsFirst ? 1
                                                 : 0}},
                 {"block_size", matrix.block}});
        if (!isStacked) return values;
        const Shape rows{matrix.columns, matrix.depth};
        const TensorId joined = add("Reshape", {values, constant("_shape", Tensor::of(rows))}, "_rows",
                                    ValueType::of(DType::Float32, rows));
        return columnsFirst ? joined
                            : add("Transpose", {joined}, "_columns", ValueType::of(DType::Float32, {rows[1], rows[0]}),
                                  {{"perm", Shape{1, 0}}});
    }

    /// Turns the current node into the com.microsoft operator `op`. Its inputs are `inputs`, then the scales and any
    /// zero points. With `isHalf` the scales are FP16, and so is the node's result, which a Cast then widens.
    void become(const std::string& op, std::vector<TensorId> inputs, const BlockMatrix& matrix, bool isHalf,
                std::vector<Attribute> attributes) {
        // Unless these are initializers of the node's own graph, ONNX Runtime packs the levels without them, and
        // silently computes garbage. That also rules out a Cast on the scales.
        for (const auto& [suffix, values] :
             {std::pair("_scale", matrix.scales.to(isHalf ? DType::Float16 : DType::Float32)),
              {"_zero_point", matrix.zeros}})
            if (values.valid())
                inputs.push_back(draft_.addWeight(name_ + suffix, makeWeight(values), model_[current_].graph));
        attributes.insert(attributes.end(), {{"bits", int64_t{matrix.bits}}, {"block_size", matrix.block}});
        mark(model_, "block", std::to_string(matrix.block));
        Node& node = model_[current_];
        std::tie(node.op, node.domain, node.inputs, node.attributes) = std::tie(op, kOrtDomain, inputs, attributes);
        node.opset = model_.opsets.try_emplace(node.domain, 1).first->second;
        if (!isHalf) return;
        append("Cast", {}, kHalfSuffix);
        model_[last()].set("to", static_cast<int64_t>(DType::Float32));
        model_[model_[current_].output()].type.element = DType::Float16;
    }

    /// Returns the activation in FP16. The layers of one graph share the Cast.
    TensorId inHalf(TensorId id) {
        TensorId& half = halves_[{id, model_[current_].graph}];
        if (half.valid()) return half;
        half = editor_.addValue(model_[current_].graph, formatted("{}{}", model_[id].name, kHalfSuffix),
                                {DType::Float16, model_[id].type.dims});
        editor_.addNode("Cast", {id}, half, current_, {{"to", static_cast<int64_t>(DType::Float16)}});
        return half;
    }

    void multiplyByBlocks(const BlockWeights& blocks, bool isHalf) {
        constexpr int64_t kInt8Accuracy = 4;
        constexpr int64_t kFloatAccuracy = 1;
        constexpr size_t kBiasSlot = 5;
        const Node layer = model_[current_];
        const BlockMatrix& matrix = blocks.matrix;
        become(
            "MatMulNBits",
            {isHalf ? inHalf(layer.input(0)) : layer.input(0), draft_.addWeight(name_ + "_quantized", blocks.levels)},
            matrix, isHalf,
            {{"K", matrix.depth},
             {"N", matrix.columns},
             {"accuracy_level", draft_.roundsBlockInput(matrix.bits) ? kInt8Accuracy : kFloatAccuracy}});
        TensorId bias = layer.input(2);
        const float beta = layer.real("beta", 1);
        if (!bias.valid()) return;
        if (!isHalf && beta == 1 && model_[bias].weight && model_[bias].weight->shape() == Shape{matrix.columns}) {
            model_[current_].inputs.resize(kBiasSlot);
            return model_[current_].inputs.push_back(bias);
        }
        if (beta != 1) {
            const TensorId scaled = editor_.addValue(layer.graph, model_[bias].name + "_scaled", model_[bias].type);
            editor_.addNode("Mul", {bias, constant("_beta", Tensor::scalar(beta))}, scaled, current_);
            bias = scaled;
        }
        append("Add", {bias}, "_unbiased");
    }

    void gatherBlocks(const BlockWeights& blocks, bool isHalf) {
        const BlockMatrix& matrix = blocks.matrix;
        const Shape rows{matrix.columns, matrix.blocks() * matrix.blockBytes()};
        const TensorId table = add(
            "Reshape", {draft_.addWeight(name_ + "_quantized", blocks.levels), constant("_shape", Tensor::of(rows))},
            "_rows", ValueType::of(DType::UInt8, rows));
        become("GatherBlockQuantized", {table, model_[current_].input(1)}, matrix, isHalf,
               {{"gather_axis", int64_t{0}}, {"quantize_axis", int64_t{1}}});
        if (matrix.depth % matrix.block == 0) return;
        const auto one = [&](int64_t value) { return constant("_bound", Tensor::of<int64_t>({value})); };
        append("Slice", {one(0), one(matrix.depth), one(-1)}, "_padded");
        for (const TensorId padded : {model_[current_].output(), model_[last()].input(0)})
            model_[padded].type.dims.reset();
    }

    Draft& draft_;
    Model& model_;
    Editor& editor_;
    NodeId current_;
    std::string name_;  // the name of the current node's weights
    std::map<std::pair<std::string, std::vector<TensorId>>, TensorId> made_;
    std::map<std::pair<Key, Key>, TensorId> widened_;  // dequantized weights, by their levels and scales
    std::map<NodeId, NodeId> appended_;
    std::map<std::pair<TensorId, GraphId>, TensorId> halves_;
};

}  // namespace

// ONNX Runtime would run a DQ for each feed, but it constant-folds a Cast and a Mul.
TensorId widenChannels(Draft& draft, NodeId reader, const std::string& name, const RoundedWeights& rounded) {
    const Shape& shape = rounded.levels->shape();
    const auto constant = [&](std::string_view suffix, const Tensor& value) {
        return draft.addWeight(formatted("{}{}", name, suffix), makeWeight(value));
    };
    const auto add = [&](const std::string& op, std::vector<TensorId> inputs, std::string_view suffix,
                         std::vector<Attribute> attributes) {
        const TensorId output =
            draft.editor().addValue(kMainGraph, formatted("{}{}", name, suffix), ValueType::of(DType::Float32, shape));
        draft.editor().addNode(op, std::move(inputs), output, reader, std::move(attributes));
        return output;
    };
    const TensorId levels = draft.addWeight(name + "_quantized", rounded.levels);
    if (!draft.target().blocks.takesBytes)
        return add("DequantizeLinear",
                   {levels, constant("_scale", rounded.scales),
                    constant("_zero_point", Tensor::zeros(DType::Int8, rounded.scales.shape()))},
                   "_dequantized", {{"axis", std::max<int64_t>(rounded.axis, 0)}});
    const Shape along = rounded.axis < 0 ? Shape() : alongAxis(rounded.scales.size(), rounded.axis, shape.size());
    const TensorId widened = add("Cast", {levels}, "_widened", {{"to", static_cast<int64_t>(DType::Float32)}});
    // A recurrent layer gets a Div: OpenVINO needs its weights constant, and would not fold a Cast and a Mul.
    if (hasTrait(draft.model[reader], OpTrait::Recurrent))
        return add("Div",
                   {widened,
                    constant("_inverse_scale", compute(Fn::Div, Tensor::scalar(1.0F), rounded.scales).reshaped(along))},
                   "_dequantized", {});
    return add("Mul", {widened, constant("_scale", rounded.scales.reshaped(along))}, "_dequantized", {});
}

void emitWeightOnly(Draft& draft) { WeightOnlyEmitter(draft).run(); }

}  // namespace ql
