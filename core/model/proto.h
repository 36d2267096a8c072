// Between protobuf's messages and the model's own types. Only the files that read and write models include this.
#pragma once

#include <onnx/onnx_pb.h>

#include "core/model/onnx_file.h"

namespace ql {

/// Takes the data out of the message. `modelPath` locates external data.
WeightPtr readWeight(onnx::TensorProto& proto, const Path& modelPath);
WeightPtr readWeight(onnx::SparseTensorProto& proto, const Path& modelPath);

/// The elements as a TensorProto's raw_data holds them.
std::string rawBytes(const Tensor& tensor);

ValueType readType(const onnx::TypeProto& proto);
void writeType(const ValueType& type, onnx::TypeProto& proto);

struct ProtoOptions {
    /// Names each tensor by its id, which no two scopes share, and lists no initializer as an input.
    bool numbered = false;

    /// Asked for each weight: it may describe the data as external, and return true.
    std::function<bool(const Weight&, onnx::TensorProto&)> divert;
};

void writeProto(const Model& model, const ProtoOptions& options, onnx::ModelProto& proto);
void writeProto(const Model& model, NodeId id, onnx::NodeProto& proto);

/// Gives `call` its own copy of the function's nodes as its body.
void instantiateFunction(Model& model, NodeId call, const onnx::FunctionProto& function);

}  // namespace ql
