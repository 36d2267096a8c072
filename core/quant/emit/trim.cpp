#include "core/quant/emit/trim.h"

#include "core/model/editor.h"
#include "core/model/onnx_file.h"
#include "core/model/topology.h"
#include "core/quant/emit/export.h"

namespace ql {
namespace {

/// Returns the letter that starts the short name of an added tensor, or 0 if it keeps its name. Quantized weights
/// and activations keep theirs, since people and tools look for them by name.
char initialOf(const Value& value) {
    if (value.name.find("_zero_point") != std::string::npos) return 'z';
    if (value.name.ends_with("_scale")) return 's';
    if (value.weight) return 0;
    return value.name.ends_with("_dequantized") || value.name.ends_with("_float") ? 'f' : 0;
}

void shortenTensorNames(const Plan& plan, Model& model) {
    NameTable names;
    for (const Value& value : model.values) names.reserve(value.name);
    std::set<std::string_view> ofSource;
    for (const Value& value : plan.source->values) ofSource.insert(value.name);
    std::set<TensorId> ports(model.outputs().begin(), model.outputs().end());
    ports.insert(model[kMainGraph].inputs.begin(), model[kMainGraph].inputs.end());
    for (int count = 0; const TensorId id : model.values.ids()) {
        Value& value = model[id];
        const char initial = initialOf(value);
        if (initial == 0 || plan.source->values.has(id) || ofSource.contains(value.name) || ports.contains(id))
            continue;
        // A comparison must still be able to tell that a value is not at the source's scale.
        const bool isRescaled = initial == 'f' && value.name.find(kRescaledSuffix) != std::string::npos;
        value.name = names.fresh(formatted("{}{}{}", initial, count++, isRescaled ? kRescaledSuffix : ""));
    }
}

void shortenNodeNames(const Plan& plan, Model& model) {
    NameTable names;
    for (const Node& node : model.nodes) names.reserve(node.name);
    for (int count = 0; const NodeId id : liveNodes(model)) {
        Node& node = model[id];
        if (!plan.source->nodes.has(id) && node.op.ends_with("uantizeLinear"))
            node.name = names.fresh(formatted("{}{}", node.op == "DequantizeLinear" ? "DQ" : "Q", count++));
    }
}

}  // namespace

Model trimmedModel(const Plan& plan) {
    Model model = plan.model;
    if (!plan.changesAnything()) return model;
    mark(model, "target", std::string(nameOf(plan.recipe.target)));
    shortenTensorNames(plan, model);
    shortenNodeNames(plan, model);
    for (Node& node : model.nodes) eraseMetadata(node, "pkg.torch.");
    return model;
}

uint64_t exportedBytes(const Plan& plan) { return fileBytesOf(trimmedModel(plan)); }

}  // namespace ql
