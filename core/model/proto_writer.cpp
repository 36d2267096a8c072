#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <onnx/checker.h>

#include <set>

#include "core/model/proto.h"
#include "core/model/summary.h"
#include "core/model/topology.h"

namespace ql {
namespace {

void merge(const std::string& bytes, google::protobuf::MessageLite& message) {
    require(message.MergeFromString(bytes), "a part of the model is damaged");
}

class Writer {
public:
    Writer(const Model& model, const ProtoOptions& options) : model_(model), options_(options) {}

    void writeWeight(const Weight& weight, onnx::TensorProto& proto) const {
        proto.set_data_type(static_cast<int>(weight.type()));
        proto.mutable_dims()->Add(weight.shape().begin(), weight.shape().end());
        if (weight.type() == DType::String) {
            const Tensor strings = weight.value();
            for (const std::string& element : strings.span<std::string>()) proto.add_string_data(element);
        } else if (!options_.divert || !options_.divert(weight, proto)) {
            proto.set_raw_data(rawBytes(weight.value()));
        }
    }

    void writeNode(NodeId id, onnx::NodeProto& proto) const {
        const Node& node = model_[id];
        merge(node.extras, proto);
        if (!node.name.empty()) proto.set_name(node.name);
        if (!node.domain.empty()) proto.set_domain(node.domain);
        proto.set_op_type(node.op);
        for (const TensorId input : node.inputs) proto.add_input(nameOf(input));
        for (const TensorId output : node.outputs) proto.add_output(nameOf(output));
        for (const Attribute& attribute : node.attributes) {
            onnx::AttributeProto& written = *proto.add_attribute();
            std::visit([&](const auto& value) { written.set_type(write(value, written)); }, attribute.value);
            written.set_name(attribute.name);
        }
    }

    void writeGraph(GraphId id, onnx::GraphProto& proto) const {
        const Graph& graph = model_[id];
        merge(graph.extras, proto);
        if (proto.name().empty()) proto.set_name("graph");
        for (const TensorId input : graph.inputs)
            if (!options_.numbered || !model_[input].weight) writeInfo(input, *proto.add_input());
        for (const TensorId output : graph.outputs) writeInfo(output, *proto.add_output());
        for (const TensorId initializer : graph.initializers) {
            onnx::TensorProto& tensor = *proto.add_initializer();
            tensor.set_name(nameOf(initializer));
            writeWeight(*model_[initializer].weight, tensor);
        }
        const std::set<TensorId> outputs(graph.outputs.begin(), graph.outputs.end());
        for (const NodeId node : graph.nodes) {
            writeNode(node, *proto.add_node());
            for (const TensorId output : model_[node].outputs)
                if (output.valid() && !model_[output].info.empty() && !outputs.contains(output))
                    writeInfo(output, *proto.add_value_info());
        }
    }

private:
    using Proto = onnx::AttributeProto;

    std::string nameOf(TensorId id) const {
        return !id.valid() ? "" : options_.numbered ? std::to_string(id.index) : model_[id].name;
    }

    /// Writes a tensor's ValueInfoProto as the original file declared it, except for the name and the element type,
    /// which passes may have changed.
    void writeInfo(TensorId id, onnx::ValueInfoProto& proto) const {
        const Value& value = model_[id];
        merge(value.info, proto);
        proto.set_name(nameOf(id));
        if (!proto.has_type()) {
            if (value.type.element != DType::Undefined) writeType(value.type, *proto.mutable_type());
        } else if (proto.type().has_tensor_type() && value.type.element != DType::Undefined) {
            proto.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(value.type.element));
        }
    }

    template <class T>
    Proto::AttributeType write(const T& value, Proto& proto) const {
        if constexpr (std::is_same_v<T, int64_t>) {
            proto.set_i(value);
            return Proto::INT;
        } else if constexpr (std::is_same_v<T, float>) {
            proto.set_f(value);
            return Proto::FLOAT;
        } else if constexpr (std::is_same_v<T, std::string>) {
            proto.set_s(value);
            return Proto::STRING;
        } else if constexpr (std::is_same_v<T, Shape>) {
            proto.mutable_ints()->Add(value.begin(), value.end());
            return Proto::INTS;
        } else if constexpr (std::is_same_v<T, std::vector<float>>) {
            proto.mutable_floats()->Add(value.begin(), value.end());
            return Proto::FLOATS;
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
            for (const std::string& element : value) proto.add_strings(element);
            return Proto::STRINGS;
        } else if constexpr (std::is_same_v<T, WeightPtr>) {
            writeWeight(*value, *proto.mutable_t());
            return Proto::TENSOR;
        } else if constexpr (std::is_same_v<T, GraphId>) {
            writeGraph(value, *proto.mutable_g());
            return Proto::GRAPH;
        } else {
            merge(value.bytes, proto);
            return proto.type();
        }
    }

    const Model& model_;
    const ProtoOptions& options_;
};

/// Streams protobuf's output to a file, so that a serialised copy of the model is never held in memory.
struct FileSink : google::protobuf::io::CopyingOutputStream {
    explicit FileSink(Path file) : path(std::move(file)) {}

    bool Write(const void* buffer, int size) override {
        try {
            if (!failure) appendToFile(path, {static_cast<const char*>(buffer), static_cast<size_t>(size)});
        } catch (const Error&) {
            failure = std::current_exception();
        }
        return !failure;
    }

    Path path;
    std::exception_ptr failure;
};

void addOpset(const std::string& domain, int version, onnx::ModelProto& proto) {
    auto* import = proto.add_opset_import();
    import->set_domain(domain);
    import->set_version(version);
}

void makeExternal(const Weight& weight, const std::string& file, uint64_t offset, onnx::TensorProto& tensor) {
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair("location", file),
                                     {"offset", std::to_string(offset)},
                                     {"length", std::to_string(weight.storedBytes())}}) {
        auto* entry = tensor.add_external_data();
        entry->set_key(key);
        entry->set_value(value);
    }
}

}  // namespace

void writeProto(const Model& model, const ProtoOptions& options, onnx::ModelProto& proto) {
    merge(model.extras, proto);
    for (size_t i = proto.metadata_props_size(); i < model.metadata.size(); ++i) {  // only the added entries
        onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
        entry.set_key(model.metadata[i].first);
        entry.set_value(model.metadata[i].second);
    }
    merge(model.functions, proto);
    proto.set_ir_version(options.numbered ? int64_t{onnx::IR_VERSION} : model.irVersion);
    for (const auto& [domain, version] : model.opsets) addOpset(domain, version, proto);
    Writer(model, options).writeGraph(kMainGraph, *proto.mutable_graph());
}

void writeProto(const Model& model, NodeId id, onnx::NodeProto& proto) {
    Writer(model, {.numbered = true}).writeNode(id, proto);
}

uint64_t writeModel(const Model& model, const Path& path, uint64_t embeddedLimit, const std::string& dataName) {
    constexpr uint64_t kSmallestExternal = 1024;
    constexpr uint64_t kPage = 4096;  // runtimes can map data that starts on a page
    const Path dataPath = dataName.empty() ? Path(path.string() + ".data") : path.parent_path() / dataName;
    uint64_t dataBytes = 0;
    ProtoOptions options;
    if (weightBytes(model) > embeddedLimit) {
        options.divert = [&](const Weight& weight, onnx::TensorProto& tensor) {
            if (weight.storedBytes() < kSmallestExternal) return false;
            makeExternal(weight, dataPath.filename().string(), dataBytes, tensor);
            const uint64_t padding = (kPage - weight.storedBytes() % kPage) % kPage;
            appendToFile(dataPath, rawBytes(weight.value()));
            appendToFile(dataPath, std::string(padding, '\0'));
            dataBytes += weight.storedBytes() + padding;
            return true;
        };
    }
    onnx::ModelProto proto;
    writeProto(model, options, proto);
    const uint64_t bytes = proto.ByteSizeLong();
    require(bytes <= INT32_MAX, "the graph is too large for one ONNX file");
    FileSink sink(path);
    google::protobuf::io::CopyingOutputStreamAdaptor stream(&sink, 1 << 22);
    if (!proto.SerializeToZeroCopyStream(&stream) || !stream.Flush()) std::rethrow_exception(sink.failure);
    return bytes + dataBytes;
}

uint64_t fileBytesOf(const Model& model) {
    const auto lengthBytes = [](uint64_t size) { return google::protobuf::io::CodedOutputStream::VarintSize64(size); };
    uint64_t bytes = 0;
    const auto count = [&](const Weight& weight, onnx::TensorProto& tensor) {
        // The data has a tag and a length, and makes the length of its tensor longer. A tensor without a name is an
        // attribute, which lies in two more messages.
        const uint64_t bare = tensor.ByteSizeLong();
        const uint64_t data = 1 + lengthBytes(weight.storedBytes()) + weight.storedBytes();
        bytes += data +
                 (tensor.name().empty() ? 3 * lengthBytes(bare + data) : lengthBytes(bare + data) - lengthBytes(bare));
        return true;
    };
    onnx::ModelProto proto;
    writeProto(model, {.divert = count}, proto);
    constexpr uint64_t kEnclosing = 12;  // the most by which the lengths of a graph, its attribute and its node grow
    return bytes + proto.ByteSizeLong() + kEnclosing * liveGraphs(model).size();
}

void eraseMetadata(Node& node, std::string_view prefix) {
    if (node.extras.find(prefix) == std::string::npos) return;
    onnx::NodeProto proto;
    merge(node.extras, proto);
    auto& entries = *proto.mutable_metadata_props();
    entries.erase(std::remove_if(entries.begin(), entries.end(),
                                 [&](const auto& entry) { return entry.key().starts_with(prefix); }),
                  entries.end());
    node.extras = proto.SerializeAsString();
}

std::string skeletonOf(const Model& model) {
    constexpr uint64_t kLargestKept = 128;  // shapes, axes and scalars
    ProtoOptions options;
    options.divert = [](const Weight& weight, onnx::TensorProto& tensor) {
        if (weight.storedBytes() <= kLargestKept && weight.isLoaded()) return false;
        makeExternal(weight, "(a capture holds no weights)", 0, tensor);
        return true;
    };
    onnx::ModelProto proto;
    writeProto(model, options, proto);
    return proto.SerializeAsString();
}

bool declaresShape(const Value& value) {
    onnx::ValueInfoProto info;
    return info.ParseFromString(value.info) && info.has_type() &&
           (!info.type().has_tensor_type() || info.type().tensor_type().has_shape());
}

const IsolatedTask kCheckModel{"check model", [](std::string_view path, const Note&) -> std::string {
                                   try {
                                       onnx::checker::check_model(std::string(path), true);
                                       return "";
                                   } catch (const std::exception& objection) {
                                       return objection.what();
                                   }
                               }};

std::string checkModelFile(const Path& path, const Progress& progress) {
    constexpr uint64_t kBytesPerSecond = 200'000;  // the checker's pace on many small nodes; weights are far quicker
    const Isolated outcome = isolate(kCheckModel, std::filesystem::absolute(path).string(),
                                     static_cast<int>(10 + fileSize(path) / kBytesPerSecond), progress);
    return outcome.survived ? outcome.words : "the checker itself crashes on it";
}

std::string singleNodeModel(const Model& model, NodeId id, const std::vector<Value>& inputs, int opset) {
    const ProtoOptions options;
    const Writer writer(model, options);
    onnx::ModelProto proto;
    proto.set_ir_version(10);
    addOpset(model[id].domain, opset, proto);
    if (!model[id].domain.empty()) addOpset("", 21, proto);
    onnx::GraphProto& graph = *proto.mutable_graph();
    graph.set_name("node");
    onnx::NodeProto& node = *graph.add_node();
    writer.writeNode(id, node);
    for (int i = 0; i < node.input_size(); ++i) {
        if (!model[id].inputs[i].valid()) continue;
        node.set_input(i, formatted("i{}", i));
        if (inputs[i].weight) {
            onnx::TensorProto& tensor = *graph.add_initializer();
            tensor.set_name(node.input(i));
            writer.writeWeight(*inputs[i].weight, tensor);
        } else {
            onnx::ValueInfoProto& info = *graph.add_input();
            info.set_name(node.input(i));
            writeType(inputs[i].type, *info.mutable_type());
        }
    }
    for (int i = 0; i < node.output_size(); ++i) {
        if (!model[id].outputs[i].valid()) continue;
        node.set_output(i, formatted("o{}", i));
        graph.add_output()->set_name(node.output(i));
    }
    return proto.SerializeAsString();
}

}  // namespace ql
