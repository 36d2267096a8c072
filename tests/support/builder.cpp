#include "tests/support/builder.h"

#include "core/model/inference.h"
#include "core/model/schema.h"

namespace ql::testing {

Builder::Builder(int opset) {
    model_.graphs.add({});
    model_.opsets[""] = opset;
    model_.irVersion = irVersionFor(opset);
}

TensorId Builder::addValue(ValueType type) {
    return model_.values.add(
        {.name = formatted("t{}", model_.values.size()), .graph = kMainGraph, .type = std::move(type)});
}

TensorId Builder::input(const Shape& shape, DType type) {
    return model_[kMainGraph].inputs.emplace_back(addValue(ValueType::of(type, shape)));
}

TensorId Builder::constant(Tensor value) {
    const TensorId id = addValue(ValueType::of(value.type(), value.shape()));
    model_[id].weight = makeWeight(std::move(value));
    return model_[kMainGraph].initializers.emplace_back(id);
}

TensorId Builder::node(const std::string& op, std::vector<TensorId> inputs, std::vector<Attribute> attributes,
                       const std::string& domain) {
    const TensorId output = addValue({});
    const int opset = model_.opsets.try_emplace(domain, 1).first->second;
    model_[output].producer = model_.nodes.add({formatted("{}{}", op, model_.nodes.size()),
                                                op,
                                                domain,
                                                opset,
                                                std::move(inputs),
                                                {output},
                                                std::move(attributes),
                                                kMainGraph});
    model_[kMainGraph].nodes.push_back(model_[output].producer);
    return output;
}

ModelPtr Builder::finish(std::vector<TensorId> outputs) {
    model_[kMainGraph].outputs = std::move(outputs);
    inferTypes(model_);
    return std::make_shared<const Model>(model_);
}

}  // namespace ql::testing
