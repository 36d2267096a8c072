#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/wire_format_lite.h>

#include "core/model/proto.h"

namespace ql {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;

/// Appends the serialised message to `out`, except for the length-delimited fields with this number, whose contents are
/// passed to `use`. Returns false if the message is malformed or `use` returns false.
template <class Use>
bool copyWithout(std::string_view message, int number, std::string& out, const Use& use) {
    google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()),
                                              static_cast<int>(message.size()));
    for (size_t start = 0; start < message.size(); start = in.CurrentPosition()) {
        const uint32_t tag = in.ReadTag();
        if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
            if (!Wire::SkipField(&in, tag)) return false;
            out += message.substr(start, in.CurrentPosition() - start);
        } else if (int length = 0; !in.ReadVarintSizeAsInt(&length) || !in.Skip(length) ||
                                   !use(message.substr(in.CurrentPosition() - length, length))) {
            return false;
        }
    }
    return true;
}

void appendField(std::string& out, int number, const std::string& content) {
    google::protobuf::UnknownFieldSet field;
    field.AddLengthDelimited(number, content);
    std::string bytes;
    require(field.SerializeToString(&bytes), "a part of the model is too large");
    out += bytes;
}

}  // namespace

SlimModel::SlimModel(std::string_view whole) {
    int index = 0;
    std::string graph;
    const auto slimTensor = [&](std::string_view tensor) {
        std::string rest;
        const auto takeOut = [&](std::string_view data) {
            rawData[index] = data;
            return true;
        };
        const bool isWellFormed = copyWithout(tensor, onnx::TensorProto::kRawDataFieldNumber, rest, takeOut);
        if (rawData[index].size() < kLeastDroppableBytes) rawData.erase(index);
        appendField(graph, onnx::GraphProto::kInitializerFieldNumber,
                    rawData.contains(index++) ? rest : std::string(tensor));
        return isWellFormed;
    };
    const auto slimGraph = [&](std::string_view part) {
        return copyWithout(part, onnx::GraphProto::kInitializerFieldNumber, graph, slimTensor);
    };
    if (copyWithout(whole, onnx::ModelProto::kGraphFieldNumber, bytes, slimGraph) && !graph.empty()) {
        appendField(bytes, onnx::ModelProto::kGraphFieldNumber, graph);
    } else {
        bytes.clear();
    }
}

}  // namespace ql
