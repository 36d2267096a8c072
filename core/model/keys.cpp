#include "core/model/keys.h"

namespace ql {
namespace {

template <class T>
Key withValue(Key key, const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
        return key.with(value);
    } else if constexpr (std::is_same_v<T, WeightPtr>) {
        return key.with(value->key());
    } else if constexpr (std::is_same_v<T, RawAttribute>) {
        return key.with(value.bytes);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
        return key.with(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
    } else {
        for (const auto& element : value) key = withValue(key, element);
        return key;
    }
}

}  // namespace

Key operatorKey(const Node& node) {
    Key key =
        Key().with(formatted("{} {} {} {}", node.qualifiedOp(), node.opset, node.inputs.size(), node.outputs.size()));
    for (const Attribute& attribute : node.attributes)
        key =
            std::visit([&](const auto& value) { return withValue(key.with(attribute.name), value); }, attribute.value);
    return key;
}

}  // namespace ql
