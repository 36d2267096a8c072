#include "core/quant/emit/repairs.h"

#include <numeric>
#include "core/engine/session.h"
#include "core/model/editor.h"
#include "core/model/inference.h"
#include "core/model/onnx_file.h"
#include "core/model/schema.h"
#include "core/model/topology.h"
#include "core/quant/graph/raise_opset.h"

namespace ql {
namespace {

/// Decomposes a SimplifiedLayerNormalization into the pattern that ONNX Runtime's optimiser fuses again. The mean of
/// squares is computed in float32, as in the operator.
void spellOutRmsNorm(Editor& editor, NodeId id, const Shape& axes) {
    constexpr int kAxesAsInput = 18;
    Model& model = editor.model();
    const Node node = model[id];
    const std::string name = model[node.output()].name;
    const auto add = [&](const std::string& op, std::vector<TensorId> inputs, std::vector<Attribute> attributes = {}) {
        const TensorId output = editor.addValue(node.graph, formatted("{}_{}", name, op), {});
        editor.addNode(op, std::move(inputs), output, id, std::move(attributes));
        return output;
    };
    const auto constant = [&](const Tensor& value) {
        return editor.addInitializer(node.graph, name + "_constant", value);
    };
    const auto cast = [&](TensorId x, DType from, DType to) {
        return from == to ? x : add("Cast", {x}, {{"to", static_cast<int64_t>(to)}});
    };
    const TensorId x = cast(node.input(0), model.typeOf(node.input(0)), DType::Float32);
    const TensorId squares = add("Pow", {x, constant(Tensor::scalar(2.0F))});
    const TensorId mean = model.opset() >= kAxesAsInput ? add("ReduceMean", {squares, constant(Tensor::of(axes))})
                                                        : add("ReduceMean", {squares}, {{"axes", axes}});
    const TensorId root = add("Sqrt", {add("Add", {mean, constant(Tensor::scalar(node.real("epsilon", 1e-5F)))})});
    const TensorId normal = cast(add("Div", {x, root}), DType::Float32, model.typeOf(node.input(1)));
    model[id].op = "Mul";
    model[id].inputs = {normal, node.input(1)};
    model[id].outputs.resize(1);
    model[id].attributes.clear();
}

std::string defineRmsNorms(Model& model, const Samples* /*samples*/) {
    Editor editor(model);
    const Uses uses(model);
    int64_t count = 0;
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (!node.is("SimplifiedLayerNormalization") || !isFloat(model.typeOf(node.input(0))) ||
            !isFloat(model.typeOf(node.input(1))))
            continue;
        if (const TensorId second = node.output(1);
            second.valid() && (uses.isOutput[second] || !uses.readers[second].empty()))
            continue;
        const int64_t axis = node.integer("axis", -1);
        const int64_t first = axis < 0 ? axis : axis - model[node.input(0)].type.rank();
        if (first >= 0) continue;
        Shape axes(-first);
        std::iota(axes.begin(), axes.end(), first);
        spellOutRmsNorm(editor, id, axes);
        ++count;
    }
    editor.sort();
    return count == 0 ? ""
                      : formatted("SimplifiedLayerNormalization, which ONNX does not define, is spelled out in {}",
                                  countText(count, "place"));
}

std::string raiseForLayerNorms(Model& model, const Samples* /*samples*/) {
    return raiseForLayerNorm(model)
               ? formatted("the opset is {}, the first with LayerNormalization", kFirstWithLayerNorm)
               : "";
}

/// Declares each output with its inferred type. An output of unknown rank gets the rank that it has on the first feed.
void describeOutputs(Model& model, const Samples* samples) {
    const std::vector<TensorId> outputs = model.outputs();
    const auto lacksRank = [&](TensorId id) { return !model[id].type.dims && model.typeOf(id) != DType::Opaque; };
    const bool runs = samples != nullptr && std::ranges::any_of(outputs, lacksRank);
    const std::vector<Tensor> values = runs ? Session(model, Engine()).run(samples->read(0)) : std::vector<Tensor>();
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (runs && lacksRank(outputs[i]))
            model[outputs[i]].type = {values[i].type(), std::vector<Dim>(values[i].rank())};
        if (model[outputs[i]].type.dims) model[outputs[i]].info.clear();
    }
}

std::string declareShapesAnew(Model& model, const Samples* samples) {
    for (Value& value : model.values) {
        if (!value.producer.valid() || value.weight || value.type.element == DType::Opaque) continue;
        value.info.clear();
        value.type.dims.reset();
    }
    inferTypes(model);
    describeOutputs(model, samples);
    return "the shapes that were declared for inner tensors are dropped, and those of the outputs are inferred anew";
}

std::string shapeOutputs(Model& model, const Samples* samples) {
    const auto lacksShape = [&](TensorId id) { return !declaresShape(model[id]); };
    if (std::ranges::none_of(model.outputs(), lacksShape)) return "";
    describeOutputs(model, samples);
    return "outputs without a shape have one";
}

}  // namespace

std::span<const Repair> repairs() {
    static constexpr std::array<Repair, 4> kRepairs{defineRmsNorms, raiseForLayerNorms, shapeOutputs,
                                                    declareShapesAnew};
    return kRepairs;
}

}  // namespace ql
