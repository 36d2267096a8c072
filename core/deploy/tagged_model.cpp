#include "core/deploy/tagged_model.h"

#include "core/model/editor.h"
#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "kernels/expression.h"

namespace ql {
namespace {

constexpr std::string_view kTagStart = "@ql";

/// Replaces a BatchNormalization after a Conv with a tagged Mul and an Add. OpenVINO would make the same split itself,
/// fold both nodes into the Conv, and name the kernel after the Mul. Its own Mul has no name, so the kernel could not
/// be traced.
void splitBatchNorm(Editor& editor, NodeId id) {
    Model& model = editor.model();
    const Node norm = model[id];
    if (!norm.is("BatchNormalization") || !isInference(norm) || model.typeOf(norm.input(0)) != DType::Float32) return;
    const NodeId conv = model[norm.input(0)].producer;
    if (!conv.valid() || !model[conv].isAny({"Conv", "ConvTranspose"})) return;
    const Weight* filter = model.weightOf(model[conv].input(1));
    if (filter == nullptr || filter->shape().size() < 3) return;
    std::array<Tensor, 4> parts;  // the scale, the bias, the mean and the variance
    for (size_t i = 0; i < parts.size(); ++i) {
        const Weight* weight = model.weightOf(norm.input(i + 1));
        if (weight == nullptr) return;
        parts[i] = weight->value().to(DType::Float32);
    }
    const Tensor factor = batchNormFactor(norm, parts[0], parts[3], DType::Float32);
    const Tensor shift = compute(Fn::Sub, parts[1], compute(Fn::Mul, parts[2], factor));
    const auto addChannels = [&](const Tensor& values) {
        return editor.addInitializer(norm.graph, "channels",
                                     values.reshaped(alongAxis(values.size(), 1, filter->shape().size())));
    };
    const TensorId scaled = editor.addValue(norm.graph, tagOf(id) + "scaled", model[norm.input(0)].type);
    editor.addNode("Mul", {norm.input(0), addChannels(factor)}, scaled, id);
    editor.addNode("Add", {scaled, addChannels(shift)}, norm.output(), id);
    std::erase(model[norm.graph].nodes, id);
}

}  // namespace

Model taggedModel(Model model, Runtime runtime) {
    const std::vector<NodeId> nodes = liveNodes(model);
    for (const NodeId id : nodes) {
        model[id].name = tagOf(id);
        for (size_t slot = 0; slot < model[id].outputs.size(); ++slot)
            if (const TensorId output = model[id].outputs[slot]; output.valid())
                model[output].name = formatted("{}out{}", tagOf(id), slot);
    }
    if (runtime == Runtime::OpenVino) {
        Editor editor(model);
        for (const NodeId id : nodes) splitBatchNorm(editor, id);
        editor.sort();
    }
    return model;
}

std::string tagOf(NodeId id) { return formatted("{}{}@", kTagStart, id.index); }

std::vector<NodeId> tagsIn(const Model& model, std::string_view name) {
    std::vector<NodeId> nodes;
    for (size_t at = name.find(kTagStart); at != std::string_view::npos; at = name.find(kTagStart)) {
        name.remove_prefix(at + kTagStart.size());
        const NodeId id{numberIn<int32_t>(name.substr(0, name.find('@'))).value_or(-1)};
        if (model.nodes.has(id)) nodes.push_back(id);
    }
    return nodes;
}

std::string withoutTags(const Model& model, std::string message) {
    const auto labels = nodeLabels(model);
    for (const NodeId id : tagsIn(model, message))
        if (const size_t at = message.find(tagOf(id)); at != std::string::npos)
            message.replace(at, tagOf(id).size(), labels[id]);
    return message;
}

}  // namespace ql
