#include "core/model/model.h"

namespace ql {

ValueType ValueType::of(DType element, const Shape& shape) {
    std::vector<Dim> dims;
    for (const int64_t size : shape) dims.push_back({size});
    return {element, std::move(dims)};
}

Shape ValueType::sizes() const {
    Shape shape;
    if (dims)
        for (const Dim& dim : *dims) shape.push_back(dim.size);
    return shape;
}

std::string ValueType::shapeText() const {
    if (!dims) return "";
    std::vector<std::string> parts;
    for (const Dim& dim : *dims)
        parts.push_back(dim.size >= 0 ? std::to_string(dim.size) : dim.symbol.empty() ? "?" : dim.symbol);
    return parts.empty() ? "scalar" : joinText(parts, "×");
}

std::string ValueType::describe() const {
    return formatted("{}{}{}", element == DType::Undefined ? "unknown type" : dtypeName(element), dims ? " " : "",
                     shapeText());
}

int Model::opset() const {
    const auto found = opsets.find("");
    return found != opsets.end() ? found->second : 0;
}

std::vector<TensorId> Model::inputs() const {
    std::vector<TensorId> fed = graphs[kMainGraph].inputs;
    std::erase_if(fed, [&](TensorId id) { return values[id].weight != nullptr; });
    return fed;
}

Key Model::hash() const {
    Key key = fileKey;
    for (const WeightPtr& weight : externalWeights) key = key.with(weight->key());
    return key;
}

}  // namespace ql
