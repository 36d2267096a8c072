#include "core/quant/graph/raise_opset.h"

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/schema.h"
#include "core/model/topology.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Helpers for rewriting one node. Adding to the model may reallocate its tables, so the node is looked up on each use.
struct NodeEdit {
    Editor& editor;
    NodeId id;

    Model& model() const { return editor.model(); }
    Node& node() const { return model()[id]; }
    std::string name(std::string_view role) const { return formatted("{}_{}", model()[node().output()].name, role); }

    TensorId constant(std::string_view role, Tensor value) const {
        return editor.addInitializer(node().graph, name(role), std::move(value));
    }

    TensorId add(const std::string& op, std::vector<TensorId> inputs, ValueType type,
                 std::vector<Attribute> attributes = {}) const {
        const TensorId output = editor.addValue(node().graph, name(op), std::move(type));
        editor.addNode(op, std::move(inputs), output, id, std::move(attributes));
        return output;
    }

    void setInput(size_t slot, TensorId tensor) const {
        if (node().inputs.size() <= slot) node().inputs.resize(slot + 1);
        node().inputs[slot] = tensor;
    }

    void integersToInput(std::string_view attribute, size_t slot) const {
        if (const Shape* values = node().get<Shape>(attribute); values != nullptr && !values->empty())
            setInput(slot, constant(attribute, Tensor::of(*values)));
        node().erase(attribute);
    }

    void realToInput(std::string_view attribute, size_t slot, DType type) const {
        if (const auto* value = node().get<float>(attribute)) {
            require(isNumeric(type), "the type of its input is not known");
            setInput(slot, constant(attribute, Tensor::scalar(*value).to(type)));
        }
        node().erase(attribute);
    }

    DType inputType() const { return model().typeOf(node().input(0)); }
};

void resizeWithRegion(const NodeEdit& edit) {
    Node& node = edit.node();
    node.set("coordinate_transformation_mode", "asymmetric");
    if (node.word("mode", "nearest") == "nearest") {
        // The old definition rounds down when enlarging, and up when shrinking.
        const Weight* scales = edit.model().weightOf(node.input(1));
        const std::vector<float> values = scales != nullptr ? scales->value().values<float>() : std::vector<float>();
        const bool shrinks = std::ranges::any_of(values, [](float scale) { return scale < 1; });
        if (shrinks && std::ranges::max(values) > 1)
            unsupported("it enlarges one axis and shrinks another, which later opsets round differently");
        node.set("nearest_mode", shrinks ? "ceil" : "floor");
    }
    edit.setInput(2, node.input(1));
    edit.setInput(1, edit.constant("roi", Tensor(DType::Float32, {0})));
}

/// Replaces the removed mode tf_half_pixel_for_nn. Its coordinate is half_pixel's plus 0.5, so taking its floor equals
/// rounding half_pixel's.
void dropHalfPixelForNearest(const NodeEdit& edit) {
    Node& node = edit.node();
    if (node.word("coordinate_transformation_mode", "") != "tf_half_pixel_for_nn") return;
    if (node.word("mode", "nearest") != "nearest" || node.word("nearest_mode", "") != "floor")
        unsupported("tf_half_pixel_for_nn has no equal in later opsets");
    node.set("coordinate_transformation_mode", "half_pixel");
    node.set("nearest_mode", "round_prefer_ceil");
}

/// Before opset 13, Softmax, LogSoftmax and Hardmax treated all axes from `axis` on as one. A Flatten and a Reshape
/// keep that meaning.
void softmaxOnOneAxis(const NodeEdit& edit) {
    const int64_t axis = edit.node().integer("axis", 1);
    const TensorId input = edit.node().input(0);
    const ValueType type = edit.model()[input].type;
    edit.node().set("axis", int64_t{-1});
    if (axis == -1 || axis + 1 == type.rank()) return;
    const TensorId shape = edit.add("Shape", {input}, {DType::Int64});
    edit.setInput(0, edit.add("Flatten", {input}, {type.element}, {{"axis", axis}}));
    const TensorId output = edit.node().output();
    const TensorId flat = edit.editor.divertOutput(edit.id, 0, "_flat");
    edit.model()[flat].type.dims.reset();
    edit.editor.addNode("Reshape", {flat, shape}, output, edit.id);
}

void dropoutWithInputs(const NodeEdit& edit) { edit.node().erase("ratio"); }  // only training reads the ratio

void batchNormForInference(const NodeEdit& edit) {
    if (!isInference(edit.node())) unsupported("its form for training has no equal in later opsets");
    edit.node().erase("spatial");
    edit.node().outputs.resize(1);
}

/// From opset 21, GroupNormalization has a scale and a bias for each channel instead of for each group.
void scalesForEachChannel(const NodeEdit& edit) {
    const Shape sizes = edit.model()[edit.node().input(0)].type.sizes();
    const int64_t groups = edit.node().need<int64_t>("num_groups");
    for (const size_t slot : {1, 2}) {
        const Weight* values = edit.model().weightOf(edit.node().input(slot));
        if (values == nullptr || sizes.size() < 2 || sizes[1] < 0 || groups <= 0)
            unsupported("its channels or scales are not fixed");
        edit.setInput(
            slot,
            edit.constant(
                "channels",
                broadcastTo(values->value().reshaped({groups, 1}), {groups, sizes[1] / groups}).reshaped({sizes[1]})));
    }
}

struct OpsetChange {
    int opset;  // the first opset with the new definition
    std::vector<std::string_view> operators;
    void (*rewrite)(const NodeEdit&);
};

/// Returns the changes in opset order. An operator that is not listed has only gained types or optional parts.
const std::vector<OpsetChange>& changes() {
    static const std::vector<OpsetChange> kChanges{
        {9, {"BatchNormalization"}, batchNormForInference},
        {9, {"Scan"}, [](const NodeEdit&) { unsupported("its batched form has no equal in later opsets"); }},
        {9,
         {"Upsample"},
         [](const NodeEdit& edit) {
             edit.setInput(1, edit.constant("scales", Tensor::of(edit.node().need<std::vector<float>>("scales"))));
             edit.node().erase("scales");
         }},
        {10, {"Upsample"}, [](const NodeEdit& edit) { edit.node().op = "Resize"; }},
        {10,
         {"Slice"},
         [](const NodeEdit& edit) {
             for (size_t slot = 1; const char* attribute : {"starts", "ends", "axes"})
                 edit.integersToInput(attribute, slot++);
         }},
        {10,
         {"TopK"},
         [](const NodeEdit& edit) {
             edit.setInput(1, edit.constant("k", Tensor::of(Shape{edit.node().need<int64_t>("k")})));
             edit.node().erase("k");
         }},
        {10,
         {"Dropout"},
         [](const NodeEdit& edit) {
             if (const TensorId mask = edit.node().output(1); mask.valid()) {
                 const DType type = edit.inputType();
                 const TensorId truths = edit.editor.divertOutput(edit.id, 1, "_bool");
                 edit.model()[truths].type.element = DType::Bool;
                 edit.editor.addNode("Cast", {truths}, mask, edit.id, {{"to", static_cast<int64_t>(type)}});
             }
         }},
        {11,
         {"Clip"},
         [](const NodeEdit& edit) {
             edit.realToInput("min", 1, edit.inputType());
             edit.realToInput("max", 2, edit.inputType());
         }},
        {11,
         {"Pad"},
         [](const NodeEdit& edit) {
             edit.integersToInput("pads", 1);
             edit.realToInput("value", 2, edit.inputType());
         }},
        {11, {"Resize"}, resizeWithRegion},
        {11, {"Scatter"}, [](const NodeEdit& edit) { edit.node().op = "ScatterElements"; }},
        {12, {"Dropout"}, dropoutWithInputs},
        {13, {"Resize"}, dropHalfPixelForNearest},
        {13, {"Squeeze", "Unsqueeze", "ReduceSum"}, [](const NodeEdit& edit) { edit.integersToInput("axes", 1); }},
        {13, {"Split"}, [](const NodeEdit& edit) { edit.integersToInput("split", 1); }},
        {13, {"Softmax", "LogSoftmax", "Hardmax"}, softmaxOnOneAxis},
        {14, {"BatchNormalization"}, batchNormForInference},
        {16,
         {"RoiAlign"},
         [](const NodeEdit& edit) { edit.node().set("coordinate_transformation_mode", "output_half_pixel"); }},
        {18,
         {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin",
          "ReduceProd", "ReduceSumSquare"},
         [](const NodeEdit& edit) { edit.integersToInput("axes", 1); }},
        {18,
         {"Split"},
         [](const NodeEdit& edit) {
             if (!edit.node().input(1).valid()) edit.node().set("num_outputs", std::ssize(edit.node().outputs));
         }},
        {20,
         {"GridSample"},
         [](const NodeEdit& edit) {
             if (const std::string mode = edit.node().word("mode", "bilinear"); mode.starts_with("bi"))
                 edit.node().set("mode", mode.substr(2));
         }},
        {20,
         {"DFT"},
         [](const NodeEdit& edit) {
             edit.setInput(2, edit.constant("axis", Tensor::scalar(edit.node().integer("axis", 1))));
             edit.node().erase("axis");
         }},
        {21, {"GroupNormalization"}, scalesForEachChannel},
    };
    return kChanges;
}

void raiseNode(const NodeEdit& edit, int opset) {
    constexpr int kOldest = 7;
    const int from = edit.node().opset;
    if (from < kOldest)
        unsupported("its opset, {}, is older than {}; export the model again with a newer one", from, kOldest);
    if (const std::string problem = arityProblem(edit.node()); !problem.empty()) invalid("{}", problem);
    for (const OpsetChange& change : changes())
        if (from < change.opset && change.opset <= opset && std::ranges::count(change.operators, edit.node().op) > 0)
            change.rewrite(edit);
    edit.node().opset = opset;
}

}  // namespace

void raiseOpset(Editor& editor, int opset) {
    Model& model = editor.model();
    model.opsets[""] = opset;
    model.irVersion = std::max({model.irVersion, irVersionFor(opset), int64_t{4}});
    // Since IR 4, an initializer that is also an input may be overridden, and runtimes fuse nothing that reads it.
    std::erase_if(model[kMainGraph].inputs, [&](TensorId id) { return model[id].weight != nullptr; });
    for (const NodeId id : liveNodes(model)) {
        if (!model[id].domain.empty() || model[id].opset >= opset) continue;
        try {
            raiseNode({editor, id}, opset);
        } catch (const Error& error) {
            throw error.about(
                formatted("{} cannot be raised to opset {}, which this recipe needs", describeNode(model, id), opset));
        }
    }
    editor.sort();
}

bool raiseForLayerNorm(Model& model) {
    const auto isLayerNorm = [](const Node& node) { return node.is("LayerNormalization"); };
    if (model.opset() >= kFirstWithLayerNorm || std::ranges::none_of(model.nodes, isLayerNorm)) return false;
    Editor editor(model);
    raiseOpset(editor, kFirstWithLayerNorm);
    return true;
}

}  // namespace ql
