#pragma once

#include "core/model/model.h"

namespace ql::testing {

/// Makes a small model of one graph. Each node is named after its operator and its number: Conv0, Relu1.
class Builder {
public:
    explicit Builder(int opset = 17);

    TensorId input(const Shape& shape, DType type = DType::Float32);
    TensorId constant(Tensor value);
    TensorId node(const std::string& op, std::vector<TensorId> inputs, std::vector<Attribute> attributes = {},
                  const std::string& domain = "");
    ModelPtr finish(std::vector<TensorId> outputs);

private:
    TensorId addValue(ValueType type);

    Model model_;
};

}  // namespace ql::testing
