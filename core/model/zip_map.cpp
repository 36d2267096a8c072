#include "core/model/zip_map.h"

namespace ql {

std::vector<std::string> zipMapKeysOf(const Model& model, TensorId tensor) {
    const NodeId producer = tensor.valid() ? model[tensor].producer : NodeId();
    if (!producer.valid() || model[producer].op != "ZipMap" || std::ranges::count(model.outputs(), tensor) == 0)
        return {};
    const auto* names = model[producer].get<std::vector<std::string>>("classlabels_strings");
    std::vector<std::string> keys = names != nullptr ? *names : std::vector<std::string>();
    for (const int64_t key : model[producer].integers("classlabels_int64s")) keys.push_back(std::to_string(key));
    return keys;
}

}  // namespace ql
