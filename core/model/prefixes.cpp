#include "core/model/prefixes.h"

#include <array>
#include <unordered_map>

#include "core/model/summary.h"

namespace ql {
namespace {

constexpr auto kWrappers =
    std::to_array<std::string_view>({"model_.", "module.", "_orig_mod.", "_original_module.", "_forward_module.",
                                     "_fsdp_wrapped_module.", "_checkpoint_wrapped_module.", "base_model.model."});

/// Whether the name comes from the training code, such as `fc.weight`. Exporters give the tensors that they fold or
/// create names such as `onnx::Conv_12`, `/layer/Constant_output_0` or `val_3`.
bool isParameterName(std::string_view name) {
    return name.find('.') != std::string_view::npos && name.find_first_of("/:") == std::string_view::npos;
}

bool encloses(const Model& model, GraphId outer, GraphId inner) {
    while (inner != outer && inner != kMainGraph) inner = model[model[inner].owner].graph;
    return inner == outer;
}

}  // namespace

std::string_view withoutWrappers(std::string_view name) {
    for (size_t before = 0; before != name.size();) {
        before = name.size();
        for (const std::string_view wrapper : kWrappers)
            if (name.starts_with(wrapper) && name.size() > wrapper.size()) name.remove_prefix(wrapper.size());
    }
    return name;
}

std::string wrapperPrefix(const Model& model) {
    std::optional<std::string> common;
    for (const TensorId id : weightsOf(model)) {
        const std::string& name = model[id].name;
        if (!isParameterName(name)) continue;
        if (!common) common = name.substr(0, name.size() - withoutWrappers(name).size());
        while (!name.starts_with(*common) || !withoutWrappers(*common + "x").starts_with('x')) common->pop_back();
    }
    return common.value_or("");
}

int64_t stripPrefix(Model& model, const std::string& prefix) {
    const std::string chosen = prefix == "auto" ? wrapperPrefix(model) : prefix;
    if (chosen.empty()) return 0;
    std::vector<TensorId> renamed = weightsOf(model);
    std::erase_if(renamed, [&](TensorId id) { return !model[id].name.starts_with(chosen); });
    require(!renamed.empty(), "no weight's name starts with '{}'", chosen);
    for (const TensorId id : renamed) model[id].name.erase(0, chosen.size());

    std::unordered_multimap<std::string_view, TensorId> byName;
    for (const TensorId id : model.values.ids()) byName.emplace(model[id].name, id);
    for (const TensorId id : renamed) {
        const Value& weight = model[id];
        require(!weight.name.empty(), "stripping '{}' would leave a weight with no name", chosen);
        for (auto [other, end] = byName.equal_range(weight.name); other != end; ++other) {
            const GraphId graph = model[other->second].graph;
            require(
                other->second == id || !(encloses(model, graph, weight.graph) || encloses(model, weight.graph, graph)),
                "stripping '{}' from '{}{}' would collide with the tensor '{}'", chosen, chosen, weight.name,
                weight.name);
        }
    }
    return std::ssize(renamed);
}

}  // namespace ql
