// Between protobuf's messages and the model's own types. Only the files that read and write models include this.
#pragma once

#include <onnx/onnx_pb.h>

#include "core/model/onnx_file.h"

namespace ql {

/// A model with more bytes of weights than this leaves its large ones in their files, to be read whenever needed.
uint64_t largestResidentModel();
constexpr uint64_t kLeastDroppableBytes = 1 << 16;

/// Takes the data out of the message. `modelPath` locates external data.
WeightPtr readWeight(onnx::TensorProto& proto, const Path& modelPath, bool mayDrop = false);
/// A droppable weight, whose raw data is a part of the model's own file.
WeightPtr readWeight(const onnx::TensorProto& proto, const HeldFile& file, uint64_t offset, uint64_t length);
WeightPtr readWeight(onnx::SparseTensorProto& proto, const Path& modelPath);

/// A model's bytes without the raw data of the main graph's large initializers.
struct SlimModel {
    explicit SlimModel(std::string_view whole);

    std::string bytes;                        // empty if it is malformed
    std::map<int, std::string_view> rawData;  // the parts of the whole that were left out, by initializer
};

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
