// Conversion between protobuf's messages and Quantlens's model types. Only the files that read and write models include
// this header.
#pragma once

#include <onnx/onnx_pb.h>

#include "core/model/onnx_file.h"

namespace ql {

/// Returns the size in bytes above which a model does not keep its large weights in memory. Those weights are
/// droppable: they stay in their files, and are read again whenever they are needed.
uint64_t largestResidentModel();
/// A weight smaller than this is never droppable.
constexpr uint64_t kLeastDroppableBytes = 1 << 16;

/// Makes a weight from the message, moving any raw data out of it. `modelPath` locates external data. With `mayDrop`, a
/// large external weight is droppable.
WeightPtr readWeight(onnx::TensorProto& proto, const Path& modelPath, bool mayDrop = false);
/// Makes a droppable weight whose raw data is the `length` bytes at `offset` in the model's own file.
WeightPtr readWeight(const onnx::TensorProto& proto, const HeldFile& file, uint64_t offset, uint64_t length);
WeightPtr readWeight(onnx::SparseTensorProto& proto, const Path& modelPath);

/// A serialised model without the raw data of the main graph's large initializers, so that parsing does not copy them.
struct SlimModel {
    explicit SlimModel(std::string_view whole);

    std::string bytes;                        // empty if the model is malformed
    std::map<int, std::string_view> rawData;  // the omitted data, as views into `whole`, by initializer index
};

/// Returns the tensor's elements in the layout of a TensorProto's raw_data.
std::string rawBytes(const Tensor& tensor);

ValueType readType(const onnx::TypeProto& proto);
void writeType(const ValueType& type, onnx::TypeProto& proto);

struct ProtoOptions {
    /// Names each tensor by its id, which is unique across graphs, and lists no initializer as a graph input.
    bool numbered = false;

    /// If set, this is called for each weight that is not a string. It returns true to keep the weight's data out of
    /// the message, for example after marking the tensor as external.
    std::function<bool(const Weight&, onnx::TensorProto&)> divert;
};

void writeProto(const Model& model, const ProtoOptions& options, onnx::ModelProto& proto);
void writeProto(const Model& model, NodeId id, onnx::NodeProto& proto);

/// Copies the function's nodes into the model, as the body of the node `call`.
void instantiateFunction(Model& model, NodeId call, const onnx::FunctionProto& function);

}  // namespace ql
