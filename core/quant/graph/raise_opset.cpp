#include "core/quant/graph/raise_opset.h"

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/schema.h"
#include "core/model/topology.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// One node being rewritten. Adding to the model moves its tables, so the node is looked up each time.
struct Site {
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

void resizeWithRegion(const Site& site) {
    Node& node = site.node();
    node.set("coordinate_transformation_mode", "asymmetric");
    if (node.word("mode", "nearest") == "nearest") {
        // The old definition rounds down when enlarging, and up when shrinking.
        const Weight* scales = site.model().weightOf(node.input(1));
        const std::vector<float> values = scales != nullptr ? scales->value().values<float>() : std::vector<float>();
        const bool shrinks = std::ranges::any_of(values, [](float scale) { return scale < 1; });
        if (shrinks && std::ranges::max(values) > 1)
            unsupported("it enlarges one axis and shrinks another, which later opsets round differently");
        node.set("nearest_mode", shrinks ? "ceil" : "floor");
    }
    site.setInput(2, node.input(1));
    site.setInput(1, site.constant("roi", Tensor(DType::Float32, {0})));
}

/// tf_half_pixel_for_nn is half_pixel plus a half, so that its floor is half_pixel's rounding.
void dropHalfPixelForNearest(const Site& site) {
    Node& node = site.node();
    if (node.word("coordinate_transformation_mode", "") != "tf_half_pixel_for_nn") return;
    if (node.word("mode", "nearest") != "nearest" || node.word("nearest_mode", "") != "floor")
        unsupported("tf_half_pixel_for_nn has no equal in later opsets");
    node.set("coordinate_transformation_mode", "half_pixel");
    node.set("nearest_mode", "round_prefer_ceil");
}

/// The old operator worked on all axes from `axis` on, as one.
void softmaxOnOneAxis(const Site& site) {
    const int64_t axis = site.node().integer("axis", 1);
    const TensorId input = site.node().input(0);
    const ValueType type = site.model()[input].type;
    site.node().set("axis", int64_t{-1});
    if (axis == -1 || axis + 1 == type.rank()) return;
    const TensorId shape = site.add("Shape", {input}, {DType::Int64});
    site.setInput(0, site.add("Flatten", {input}, {type.element}, {{"axis", axis}}));
    const TensorId output = site.node().output();
    const TensorId flat = site.editor.divertOutput(site.id, 0, "_flat");
    site.model()[flat].type.dims.reset();
    site.editor.addNode("Reshape", {flat, shape}, output, site.id);
}

void dropoutWithInputs(const Site& site) { site.node().erase("ratio"); }  // which only training reads

void batchNormForInference(const Site& site) {
    if (!isInference(site.node())) unsupported("its form for training has no equal in later opsets");
    site.node().erase("spatial");
    site.node().outputs.resize(1);
}

void scalesForEachChannel(const Site& site) {
    const Shape sizes = site.model()[site.node().input(0)].type.sizes();
    const int64_t groups = site.node().need<int64_t>("num_groups");
    for (const size_t slot : {1, 2}) {
        const Weight* values = site.model().weightOf(site.node().input(slot));
        if (values == nullptr || sizes.size() < 2 || sizes[1] < 0 || groups <= 0)
            unsupported("its channels or scales are not fixed");
        site.setInput(
            slot,
            site.constant(
                "channels",
                broadcastTo(values->value().reshaped({groups, 1}), {groups, sizes[1] / groups}).reshaped({sizes[1]})));
    }
}

struct Change {
    int opset;  // the first with the new form
    std::vector<std::string_view> operators;
    void (*rewrite)(const Site&);
};

/// In order. An operator that is not listed has only gained types or optional parts.
const std::vector<Change>& changes() {
    static const std::vector<Change> kChanges{
        {9, {"BatchNormalization"}, batchNormForInference},
        {9, {"Scan"}, [](const Site&) { unsupported("its batched form has no equal in later opsets"); }},
        {9,
         {"Upsample"},
         [](const Site& site) {
             site.setInput(1, site.constant("scales", Tensor::of(site.node().need<std::vector<float>>("scales"))));
             site.node().erase("scales");
         }},
        {10, {"Upsample"}, [](const Site& site) { site.node().op = "Resize"; }},
        {10,
         {"Slice"},
         [](const Site& site) {
             for (size_t slot = 1; const char* attribute : {"starts", "ends", "axes"})
                 site.integersToInput(attribute, slot++);
         }},
        {10,
         {"TopK"},
         [](const Site& site) {
             site.setInput(1, site.constant("k", Tensor::of(Shape{site.node().need<int64_t>("k")})));
             site.node().erase("k");
         }},
        {10,
         {"Dropout"},
         [](const Site& site) {
             if (const TensorId mask = site.node().output(1); mask.valid()) {
                 const DType type = site.inputType();
                 const TensorId truths = site.editor.divertOutput(site.id, 1, "_bool");
                 site.model()[truths].type.element = DType::Bool;
                 site.editor.addNode("Cast", {truths}, mask, site.id, {{"to", static_cast<int64_t>(type)}});
             }
         }},
        {11,
         {"Clip"},
         [](const Site& site) {
             site.realToInput("min", 1, site.inputType());
             site.realToInput("max", 2, site.inputType());
         }},
        {11,
         {"Pad"},
         [](const Site& site) {
             site.integersToInput("pads", 1);
             site.realToInput("value", 2, site.inputType());
         }},
        {11, {"Resize"}, resizeWithRegion},
        {11, {"Scatter"}, [](const Site& site) { site.node().op = "ScatterElements"; }},
        {12, {"Dropout"}, dropoutWithInputs},
        {13, {"Resize"}, dropHalfPixelForNearest},
        {13, {"Squeeze", "Unsqueeze", "ReduceSum"}, [](const Site& site) { site.integersToInput("axes", 1); }},
        {13, {"Split"}, [](const Site& site) { site.integersToInput("split", 1); }},
        {13, {"Softmax", "LogSoftmax", "Hardmax"}, softmaxOnOneAxis},
        {14, {"BatchNormalization"}, batchNormForInference},
        {16,
         {"RoiAlign"},
         [](const Site& site) { site.node().set("coordinate_transformation_mode", "output_half_pixel"); }},
        {18,
         {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin",
          "ReduceProd", "ReduceSumSquare"},
         [](const Site& site) { site.integersToInput("axes", 1); }},
        {18,
         {"Split"},
         [](const Site& site) {
             if (!site.node().input(1).valid()) site.node().set("num_outputs", std::ssize(site.node().outputs));
         }},
        {20,
         {"GridSample"},
         [](const Site& site) {
             if (const std::string mode = site.node().word("mode", "bilinear"); mode.starts_with("bi"))
                 site.node().set("mode", mode.substr(2));
         }},
        {20,
         {"DFT"},
         [](const Site& site) {
             site.setInput(2, site.constant("axis", Tensor::scalar(site.node().integer("axis", 1))));
             site.node().erase("axis");
         }},
        {21, {"GroupNormalization"}, scalesForEachChannel},
    };
    return kChanges;
}

void raiseNode(const Site& site, int opset) {
    constexpr int kOldest = 7;
    const int from = site.node().opset;
    if (from < kOldest)
        unsupported("its opset, {}, is older than {}; export the model again with a newer one", from, kOldest);
    if (const std::string problem = arityProblem(site.node()); !problem.empty()) invalid("{}", problem);
    for (const Change& change : changes())
        if (from < change.opset && change.opset <= opset && std::ranges::count(change.operators, site.node().op) > 0)
            change.rewrite(site);
    site.node().opset = opset;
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
