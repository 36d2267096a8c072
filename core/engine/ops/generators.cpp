// Operators that generate a tensor from a description: Constant, ConstantOfShape, EyeLike, OneHot and Range.
#include "core/engine/registry.h"
#include "kernels/movement.h"

namespace ql {
namespace {

void constant(Call& call) {
    const Weight* weight = call.runner.model().weightOf(call.node.output());
    require(weight != nullptr, "its value has the wrong type");
    call.give(weight->value());
}

void constantOfShape(Call& call) {
    const auto* given = call.node.get<WeightPtr>("value");
    const Tensor value = given != nullptr ? (*given)->value().reshaped({}) : Tensor::scalar(0.0F);
    call.give(broadcastTo(value, call[0].values<int64_t>()));
}

void range(Call& call) {
    const auto span = isFloat(call[0].type()) ? call[1].item<double>() - call[0].item<double>()
                                              : compute(Fn::Sub, call[1].to(DType::Int64), call[0]).item<double>();
    const double steps = std::ceil(span / call[2].item<double>());
    require(steps <= kMaxElements, "the range has no end, or too many values");
    withWideType(call[0].type(), [&]<class T>(T) {
        const Tensor result(kDTypeOf<T>, {static_cast<int64_t>(std::max(steps, 0.0))});
        const T start = call[0].item<T>();
        const T delta = call[2].item<T>();
        for (int64_t i = 0; i < result.size(); ++i) result.data<T>()[i] = start + static_cast<T>(i) * delta;
        call.give(result.to(call[0].type()));
    });
}

void eyeLike(Call& call) {
    require(call[0].rank() == 2, "its input must be a matrix, but the shape is {}", call[0].shape());
    const Tensor result = Tensor::zeros(DType::Bool, call[0].shape());
    const int64_t columns = result.dim(1);
    const int64_t diagonal = std::clamp(call.node.integer("k", 0), -kMaxElements, kMaxElements);
    for (int64_t row = std::max<int64_t>(-diagonal, 0); row < result.dim(0) && row + diagonal < columns; ++row)
        result.data()[row * columns + row + diagonal] = 1;
    call.give(result.to(dtypeFromCode(call.node.integer("dtype", static_cast<int64_t>(call[0].type())))));
}

void oneHot(Call& call) {
    const Shape indices = call[0].values<int64_t>();
    const auto depth = call[1].item<int64_t>();
    require(call[2].size() == 2 && depth > 0, "it needs a positive depth and two values");
    Shape shape = call[0].shape();
    const size_t axis = normalAxis(call.node.integer("axis", -1), shape.size() + 1);
    const int64_t inner = sizeFrom(shape, axis);
    shape.insert(shape.begin() + static_cast<int64_t>(axis), depth);
    const Tensor result = broadcastTo(select(call[2].reshaped({2}), 0, 0), shape);
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
        const int64_t hot = indices[i] < 0 ? indices[i] + depth : indices[i];
        if (hot >= 0 && hot < depth) copyElements(call[2], 1, result, (i / inner * depth + hot) * inner + i % inner, 1);
    }
    call.give(result);
}

}  // namespace

Operators generatorOperators() {
    return {
        // A Constant's value is a weight of the model, unless it is written as strings.
        {.name = "Constant",
         .run = constant,
         .traits = kAnyType,
         .accepts =
             [](const Node& node) {
                 return node.attributes.size() == 1 && !node.attributes[0].name.starts_with("value_string");
             }},
        {"ConstantOfShape", constantOfShape, kAnyType},
        {"EyeLike", eyeLike},
        {"OneHot", oneHot, kAnyType},
        {"Range", range},
    };
}

}  // namespace ql
