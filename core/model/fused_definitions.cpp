// Each definition is a function body in ONNX's text format, with inputs i0, i1, … and outputs o0, o1, …. The body takes
// on the model's opset, so it uses only operators whose meaning is the same from opset 11 on. A function here returns
// an empty string for a node that it cannot define.
#include "core/model/fused_definitions.h"

#include <onnx/defs/parser.h>

#include <cmath>
#include <numeric>

#include "core/model/einsum_definition.h"
#include "core/model/proto.h"
#include "core/model/topology.h"
#include "core/model/understanding.h"

namespace ql {
namespace {

std::string realText(double value) { return formatted("{:.9e}", value); }

/// Returns the nodes that define the scalar constant `name`, cast to the element type of `like`.
std::string scalar(const Model& model, TensorId like, std::string_view name, double value) {
    return formatted("{}_float = Constant <value = float {{{}}}> ()\n{} = Cast <to = {}> ({}_float)\n", name,
                     realText(value), name, static_cast<int>(model.typeOf(like)), name);
}

std::string integers(std::string_view name, const Shape& values) {
    return formatted("{} = Constant <value = int64[{}] {}> ()\n", name, values.size(), listText(values));
}

/// Returns the nodes that define `positions`, the indices 0, 1, … of the input's second axis.
std::string positionsAlong(std::string_view input) {
    return formatted(
        "zero = Constant <value = int64 {{0}}> ()\none = Constant <value = int64 {{1}}> ()\nsizes = Shape({})\nlength "
        "= Gather(sizes, one)\npositions = Range(zero, length, one)\n",
        input);
}

/// Returns the node's attributes that are listed in `names`, as an attribute list in the text format.
std::string attributesAmong(const Node& node, std::initializer_list<std::string_view> names) {
    std::vector<std::string> kept;
    for (const auto& [name, value] : node.attributes) {
        if (std::ranges::count(names, name) == 0) continue;
        if (const auto* number = std::get_if<int64_t>(&value)) kept.push_back(formatted("{} = {}", name, *number));
        if (const auto* real = std::get_if<float>(&value)) kept.push_back(formatted("{} = {}", name, realText(*real)));
        if (const auto* list = std::get_if<Shape>(&value))
            kept.push_back(formatted("{} = {}", name, listText(*list, "[]")));
        if (const auto* word = std::get_if<std::string>(&value)) kept.push_back(formatted("{} = \"{}\"", name, *word));
    }
    return kept.empty() ? "" : formatted("<{}>", joinText(kept));
}

std::string convOrGemmInputs(const Node& node) { return node.input(2).valid() ? " (i0, i1, i2)\n" : " (i0, i1)\n"; }

/// Returns the nodes that apply the fused activation to `sum`, giving `o0`.
std::string activation(const Model& model, const Node& node, const std::vector<float>& parameters) {
    const std::string op = node.word("activation", "Identity");
    if (op == "Identity" || op == "Relu" || op == "Tanh" || op == "Sigmoid" || op == "Softplus" || op == "Softsign")
        return formatted("o0 = {}(sum)\n", op);
    if ((op == "LeakyRelu" || op == "Elu") && !parameters.empty())
        return formatted("o0 = {} <alpha = {}> (sum)\n", op, realText(parameters[0]));
    if (op == "HardSigmoid" && parameters.size() == 2)
        return formatted("o0 = HardSigmoid <alpha = {}, beta = {}> (sum)\n", realText(parameters[0]),
                         realText(parameters[1]));
    if (op != "Clip" || parameters.size() != 2 || model.typeOf(node.input(1)) != DType::Float32) return "";
    return formatted(
        "low = Constant <value = float {{{}}}> ()\nhigh = Constant <value = float {{{}}}> ()\no0 = Clip(sum, low, "
        "high)\n",
        realText(parameters[0]), realText(parameters[1]));
}

std::string fusedConv(const Model& model, const Node& node) {
    const auto* parameters = node.get<std::vector<float>>("activation_params");
    const std::string last = activation(model, node, parameters != nullptr ? *parameters : std::vector<float>());
    const bool adds = node.input(3).valid();
    return last.empty()
               ? ""
               : formatted("{} = Conv {}{}{}{}", adds ? "product" : "sum",
                           attributesAmong(node, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}),
                           convOrGemmInputs(node), adds ? "sum = Add(product, i3)\n" : "", last);
}

std::string fusedGemm(const Model& model, const Node& node) {
    std::vector<float> parameters;
    for (const char* name : {"activation_alpha", "activation_beta"})
        if (node.find(name) != nullptr) parameters.push_back(node.real(name, 0));
    const std::string last = activation(model, node, parameters);
    return last.empty() ? ""
                        : formatted("sum = Gemm {}{}{}", attributesAmong(node, {"alpha", "beta", "transA", "transB"}),
                                    convOrGemmInputs(node), last);
}

std::string fusedMatMul(const Model& model, const Node& node) {
    std::string nodes;
    std::array<std::string, 2> operands{"i0", "i1"};
    for (const size_t slot : {0, 1}) {
        const int rank = model[node.input(slot)].type.rank();
        if (!node.flag(slot == 0 ? "transA" : "transB")) continue;
        if (rank < 2) return "";
        Shape order(rank);
        std::iota(order.begin(), order.end(), 0);
        std::swap(order[rank - 1], order[rank - 2]);
        operands[slot] = formatted("transposed{}", slot);
        nodes += formatted("{} = Transpose <perm = {}> (i{})\n", operands[slot], listText(order, "[]"), slot);
    }
    const bool scales = node.real("alpha", 1) != 1;
    nodes += formatted("{} = MatMul({}, {})\n", scales ? "product" : "o0", operands[0], operands[1]);
    return scales ? nodes + scalar(model, node.input(1), "alpha", node.real("alpha", 1)) + "o0 = Mul(product, alpha)\n"
                  : nodes;
}

/// Defines EmbedLayerNormalization. Its inputs are token ids, segment ids, the word, position and segment embedding
/// tables, gamma, beta, a mask, and position ids.
std::string embedLayerNormalization(const Model& model, const Node& node) {
    constexpr size_t kMask = 7;
    constexpr size_t kPositions = 8;
    const bool hasSegments = node.input(1).valid() && node.input(4).valid();
    std::string nodes = node.input(kPositions).valid() ? "positions = Identity(i8)\n" : positionsAlong("i0");
    nodes += formatted("words = Gather(i2, i0)\nplaces = Gather(i3, positions)\n{} = Add(words, places)\n",
                       hasSegments ? "placed" : "o2");
    if (hasSegments) nodes += "segments = Gather(i4, i1)\no2 = Add(placed, segments)\n";
    nodes += formatted("o0 = LayerNormalization <epsilon = {}> (o2, i5, i6)\n", realText(node.real("epsilon", 1e-12F)));
    if (!node.output(1).valid()) return nodes;
    // Output 1 is the number of unmasked tokens in each row, or zeros if there is no mask.
    constexpr int kFirstOpsetWithAxesInput = 13;
    nodes += node.input(kMask).valid() ? "kept = Cast <to = 6> (i7)\n" : "kept = Sub(i0, i0)\n";
    return nodes + (model.opset() >= kFirstOpsetWithAxesInput
                        ? integers("axes", {1}) + "o1 = ReduceSum <keepdims = 0> (kept, axes)\n"
                        : "o1 = ReduceSum <keepdims = 0, axes = [1]> (kept)\n");
}

/// Returns the nodes that define `hidden`, which is true where a key is masked out and broadcasts to the attention
/// scores. The mask must hold sequence lengths or have rank 2; any other mask gives an empty string.
std::string hiddenKeys(const Model& model, const Node& node) {
    const Value& mask = model[node.input(3)];
    const bool holdsLengths = mask.producer.valid() && (model[mask.producer].op == "EmbedLayerNormalization" ||
                                                        model[mask.producer].is("ReduceSum"));
    if (!holdsLengths && mask.type.rank() != 2) return "";
    return integers("mask_shape", {0, 1, 1, -1}) + "whole = Cast <to = 7> (i3)\nmask = Reshape(whole, mask_shape)\n" +
           (holdsLengths ? "seen = Less(positions, mask)\n" : "seen = Greater(mask, zero)\n") + "hidden = Not(seen)\n";
}

/// Defines com.microsoft.Attention. Its inputs are x, the concatenated query, key and value weights, their biases, a
/// mask, the past state, and a bias that is added to the scores.
std::string attention(const Model& model, const Node& node) {
    constexpr size_t kScoreBias = 5;
    const Shape weights = model[node.input(1)].type.sizes();
    const int64_t heads = node.integer("num_heads", 0);
    if (weights.size() != 2 || heads <= 0) return "";
    const Shape widths = node.integers("qkv_hidden_sizes", Shape(3, weights[1] / 3));
    if (widths.size() != 3 || std::ranges::min(widths) < heads) return "";
    std::string nodes =
        node.input(2).valid() ? "product = MatMul(i0, i1)\nall = Add(product, i2)\n" : "all = MatMul(i0, i1)\n";
    nodes += integers("last_axis", {2}) + integers("by_heads", {0, 0, heads, -1}) + integers("joined", {0, 0, -1}) +
             positionsAlong("i0");
    for (int64_t part = 0, start = 0; part < 3; start += widths[part++]) {
        const std::string_view name = std::array{"queries", "keys", "values"}[part];
        nodes += integers(formatted("{}_start", name), {start}) +
                 integers(formatted("{}_end", name), {start + widths[part]}) +
                 formatted(
                     "{0}_flat = Slice(all, {0}_start, {0}_end, last_axis)\n{0}_split = Reshape({0}_flat, by_heads)\n"
                     "{0} = Transpose <perm = {1}> ({0}_split)\n",
                     name, part == 1 ? "[0, 2, 3, 1]" : "[0, 2, 1, 3]");
    }
    const float scale = node.real("scale", 0);
    nodes += scalar(model, node.input(1), "scale",
                    scale != 0 ? scale : std::sqrt(static_cast<double>(heads) / static_cast<double>(widths[0]))) +
             "raw = MatMul(queries, keys)\nscaled = Mul(raw, scale)\n";
    std::string scores = "scaled";
    const auto apply = [&](std::string_view name, std::string_view format) {
        nodes += formatted("{} = {}\n", name, formattedFrom(format, std::make_format_args(scores)));
        scores = name;
    };
    if (node.input(kScoreBias).valid()) apply("biased", "Add({}, i5)");
    nodes += scalar(model, node.input(1), "filter", node.real("mask_filter_value", -10000));
    if (node.input(3).valid()) {
        const std::string hidden = hiddenKeys(model, node);
        if (hidden.empty()) return "";
        nodes += hidden;
        apply("masked", "Where(hidden, filter, {})");
    }
    if (node.flag("unidirectional")) {
        nodes += integers("as_column", {-1, 1}) + "own = Reshape(positions, as_column)\nlater = Less(own, positions)\n";
        apply("causal", "Where(later, filter, {})");
    }
    apply("shares", "Softmax <axis = 3> ({})");
    return nodes +
           "mixed = MatMul(shares, values)\nrows = Transpose <perm = [0, 2, 1, 3]> (mixed)\no0 = Reshape(rows, "
           "joined)\n";
}

std::string definitionOf(const Model& model, const Node& node) {
    if (node.is("Einsum")) return einsumDefinition(model, node);
    if (node.domain != "com.microsoft" || !node.input(0).valid()) return "";
    if (node.op == "EmbedLayerNormalization" && node.input(2).valid() && node.input(3).valid() &&
        node.input(5).valid() && node.input(6).valid())
        return embedLayerNormalization(model, node);
    if (!isFloat(model.typeOf(node.input(1)))) return "";
    return node.op == "FusedConv"     ? fusedConv(model, node)
           : node.op == "FusedGemm"   ? fusedGemm(model, node)
           : node.op == "FusedMatMul" ? fusedMatMul(model, node)
           : node.op == "Attention"   ? attention(model, node)
                                      : "";
}

std::string namesText(std::string_view prefix, size_t count) {
    std::vector<std::string> names(count);
    for (size_t i = 0; i < count; ++i) names[i] = formatted("{}{}", prefix, i);
    return joinText(names);
}

/// Removes the function's nodes that no output of `call` depends on, and names each remaining node after its output.
void dropUnusedNodes(const Node& call, onnx::FunctionProto& function) {
    std::set<std::string> read;
    for (size_t i = 0; i < call.outputs.size(); ++i)
        if (call.outputs[i].valid()) read.insert(formatted("o{}", i));
    for (int i = function.node_size() - 1; i >= 0; --i) {
        if (read.contains(function.node(i).output(0))) {
            read.insert(function.node(i).input().begin(), function.node(i).input().end());
            function.mutable_node(i)->set_name(function.node(i).output(0));
        } else {
            function.mutable_node()->DeleteSubrange(i, 1);
        }
    }
}

bool define(Model& model, NodeId id) {
    const Node node = model[id];
    const std::string nodes = definitionOf(model, node);
    if (nodes.empty() || !node.output().valid() || !isUnderstood(node)) return false;
    const std::string source =
        formatted("<opset_import: [\"\" : {}]>\n{} ({}) => ({}) {{\n{}}}", model.opset(), node.op,
                  namesText("i", node.inputs.size()), namesText("o", node.outputs.size()), nodes);
    onnx::FunctionProto function;
    if (!onnx::OnnxParser::Parse(function, source.c_str()).IsOK()) return false;
    dropUnusedNodes(node, function);
    instantiateFunction(model, id, function);
    model[id].name = node.name;
    return true;
}

}  // namespace

bool defineFusedOperators(Model& model) {
    constexpr int kOldestOpset = 11;
    bool any = false;
    for (const NodeId id : model.opset() >= kOldestOpset ? liveNodes(model) : std::vector<NodeId>()) {
        try {
            any = (!model[id].body.valid() && define(model, id)) || any;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an attribute of the wrong type, which a run reports
        }
    }
    return any;
}

}  // namespace ql
