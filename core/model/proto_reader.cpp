#include <numeric>
#include <unordered_map>

#include "core/model/fused_definitions.h"
#include "core/model/inference.h"
#include "core/model/labels.h"
#include "core/model/model_folder.h"
#include "core/model/modules.h"
#include "core/model/proto.h"
#include "core/model/schema.h"
#include "core/model/topology.h"
#include "core/model/understanding.h"
#include "kernels/buffer_pool.h"

namespace ql {
namespace {

constexpr int kMaxNesting = 64;
constexpr uint64_t kMaxNodes = 5'000'000;

using Opsets = std::map<std::string, int>;

std::string domainOf(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

void readOpsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports, Opsets& opsets) {
    for (const auto& import : imports)
        opsets[domainOf(import.domain())] = static_cast<int>(std::clamp<int64_t>(import.version(), 0, INT32_MAX));
}

template <class Message>
std::string functionKey(const Message& message, const std::string& name) {
    return formatted("{}\n{}\n{}", domainOf(message.domain()), name, message.overload());
}

/// The tensor names that are visible to a graph's nodes: the graph's own, and those of the graphs around it.
struct NameScope {
    GraphId graph;
    const NameScope* outer = nullptr;
    const Opsets* opsets = nullptr;
    const Node* call = nullptr;  // inside a function: the calling node, which resolves ref_attr_name
    int depth = 0;
    std::unordered_map<std::string, TensorId> names;
};

WeightPtr constantOf(const Node& node) {
    if (!node.is("Constant") || node.attributes.size() != 1) return nullptr;
    return std::visit(
        []<class T>(const T& value) -> WeightPtr {
            if constexpr (std::is_same_v<T, WeightPtr>) {
                return value;
            } else if constexpr (std::is_arithmetic_v<T>) {
                return makeWeight(Tensor::scalar(value));
            } else if constexpr (std::is_same_v<T, Shape> || std::is_same_v<T, std::vector<float>>) {
                return makeWeight(Tensor::of(value));
            }
            return nullptr;
        },
        node.attributes.front().value);
}

/// Fills a Model from protobuf's messages. The data is moved out of the messages as they are read.
class Reader {
public:
    /// `detachedWeights` holds ready-made weights for the initializers whose raw data SlimModel has left out of the
    /// messages.
    explicit Reader(Model& model, std::map<const onnx::TensorProto*, WeightPtr> detachedWeights = {})
        : model_(model), detachedWeights_(std::move(detachedWeights)) {}

    void readModel(onnx::ModelProto& proto) {
        double values = 0;
        for (const auto& tensor : proto.graph().initializer())
            values += std::accumulate(tensor.dims().begin(), tensor.dims().end(), 1.0, std::multiplies<double>());
        isLarge_ = values * sizeof(float) > static_cast<double>(largestResidentModel());
        model_.irVersion = proto.ir_version();
        readOpsets(proto.opset_import(), model_.opsets);
        model_.producer = formatted("{}{}{}", proto.producer_name(), proto.producer_version().empty() ? "" : " ",
                                    proto.producer_version());
        model_.description = proto.doc_string();
        for (const auto& entry : proto.metadata_props()) model_.metadata.emplace_back(entry.key(), entry.value());
        onnx::ModelProto library;
        library.mutable_functions()->Swap(proto.mutable_functions());
        model_.functions = library.SerializeAsString();
        for (const auto& function : library.functions()) functions_[functionKey(function, function.name())] = &function;
        requireMemory(expandedSizeOf(proto.graph().node(), 0).bytes);
        readGraph(*proto.mutable_graph(), {.opsets = &model_.opsets}, {});
        proto.clear_graph();
        proto.clear_opset_import();
        model_.extras = proto.SerializeAsString();
    }

    void instantiate(NodeId id, onnx::FunctionProto function, const NameScope& caller) {
        Node call = model_[id];
        require(call.inputs.size() <= function.input_size() && call.outputs.size() <= function.output_size(),
                "it has more inputs or outputs than the function that it calls");
        Opsets opsets = *caller.opsets;
        readOpsets(function.opset_import(), opsets);
        NameScope scope{addGraph(function.name(), id, caller), nullptr, &opsets, &call, caller.depth + 1};
        for (auto& fallback : *function.mutable_attribute_proto())
            if (call.find(fallback.name()) == nullptr) call.set(fallback.name(), readAttribute(fallback, scope, id));
        for (int i = 0; i < function.input_size(); ++i) scope.names[function.input(i)] = call.input(i);
        for (auto& node : *function.mutable_node())
            if (!call.name.empty())
                node.set_name(call.name + "/" + (node.name().empty() ? node.op_type() : node.name()));
        readNodes(*function.mutable_node(), scope);
        for (size_t i = 0; i < call.outputs.size(); ++i) {
            if (!call.outputs[i].valid()) continue;
            const TensorId output = resolve(function.output(static_cast<int>(i)), scope);
            require(output.valid(), "the function does not compute its output {}", i);
            model_[scope.graph].outputs.push_back(output);
        }
        model_[id].body = scope.graph;
    }

private:
    struct ExpandedSize {
        uint64_t nodes = 0, bytes = 0;  // `bytes` counts each function's body once for every call
    };

    static void refuseNesting(int depth) {
        require(depth < kMaxNesting, "graphs and functions are nested more than {} deep, or a function calls itself",
                kMaxNesting);
    }

    /// Returns the size that the nodes will have once every function call is expanded. Nested calls can expand a small
    /// file exponentially, so the size is checked before anything is built.
    ExpandedSize expandedSizeOf(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int depth) {
        refuseNesting(depth);
        ExpandedSize total;
        const auto add = [&](ExpandedSize part) {
            total = {total.nodes + part.nodes, total.bytes + part.bytes};
            require(total.nodes <= kMaxNodes, "there are more than {} nodes", kMaxNodes);
        };
        add({static_cast<uint64_t>(nodes.size())});
        for (const onnx::NodeProto& node : nodes) {
            for (const auto& attribute : node.attribute())
                if (attribute.has_g()) add(expandedSizeOf(attribute.g().node(), depth + 1));
            const onnx::FunctionProto* function = calledBy(node);
            if (function == nullptr) continue;
            if (!expandedSizes_.contains(function)) {
                const ExpandedSize body = expandedSizeOf(function->node(), depth + 1);
                expandedSizes_[function] = {body.nodes, body.bytes + function->ByteSizeLong()};
            }
            add(expandedSizes_[function]);
        }
        return total;
    }

    const onnx::FunctionProto* calledBy(const onnx::NodeProto& node) const {
        const auto found = functions_.empty() ? functions_.end() : functions_.find(functionKey(node, node.op_type()));
        return found != functions_.end() ? found->second : nullptr;
    }

    GraphId addGraph(const std::string& name, NodeId owner, const NameScope& outer) {
        refuseNesting(outer.depth);
        return model_.graphs.add({name, owner});
    }

    TensorId declare(const std::string& name, NameScope& scope, NodeId producer = {}) {
        const TensorId id = model_.values.add({name, scope.graph, producer});
        require(scope.names.try_emplace(name, id).second, "tensor '{}' is defined twice", name);
        return id;
    }

    static TensorId resolve(const std::string& name, const NameScope& scope) {
        if (name.empty()) return {};
        for (const NameScope* each = &scope; each != nullptr; each = each->outer)
            if (const auto found = each->names.find(name); found != each->names.end()) return found->second;
        invalid("tensor '{}' is read, but nothing defines it", name);
    }

    void setWeight(TensorId id, WeightPtr weight) {
        model_[id].type = ValueType::of(weight->type(), weight->shape());
        model_[id].weight = std::move(weight);
    }

    WeightPtr takeWeight(onnx::TensorProto& proto) {
        if (const auto found = detachedWeights_.extract(&proto)) return found.mapped();
        WeightPtr weight = readWeight(proto, model_.path, isLarge_);
        if (!weight->isLoaded()) model_.externalWeights.push_back(weight);
        noteDataFile(proto);
        return weight;
    }

    WeightPtr takeWeight(onnx::SparseTensorProto& proto) {
        noteDataFile(proto.values());
        noteDataFile(proto.indices());
        return readWeight(proto, model_.path);
    }

    void noteDataFile(const onnx::TensorProto& proto) {
        for (const auto& entry : proto.external_data())
            if (entry.key() == "location") model_.dataFiles.insert(model_.path.parent_path() / entry.value());
    }

    void annotate(const onnx::ValueInfoProto& info, const NameScope& scope) {
        const auto found = scope.names.find(info.name());
        if (found == scope.names.end()) return;
        Value& value = model_[found->second];
        if (!value.info.empty()) return;
        value.info = info.SerializeAsString();
        if (!value.weight) value.type = readType(info.type());
    }

    GraphId readGraph(onnx::GraphProto& proto, const NameScope& outer, NodeId owner) {
        const GraphId id = addGraph(proto.name(), owner, outer);
        NameScope scope{id, &outer, outer.opsets, outer.call, outer.depth + 1};
        for (const auto& input : proto.input()) model_[id].inputs.push_back(declare(input.name(), scope));
        const auto initialize = [&](const std::string& name, WeightPtr weight) {
            const auto listed = scope.names.find(name);
            const TensorId tensor =
                listed != scope.names.end() && !model_[listed->second].weight ? listed->second : declare(name, scope);
            setWeight(tensor, std::move(weight));
            model_[id].initializers.push_back(tensor);
        };
        for (auto& tensor : *proto.mutable_initializer()) initialize(tensor.name(), takeWeight(tensor));
        for (auto& sparse : *proto.mutable_sparse_initializer()) initialize(sparse.values().name(), takeWeight(sparse));
        readNodes(*proto.mutable_node(), scope);
        for (const auto& output : proto.output()) {
            const TensorId tensor = resolve(output.name(), scope);
            require(tensor.valid(), "an output of graph '{}' has no name", proto.name());
            model_[id].outputs.push_back(tensor);
        }
        for (const auto* infos : {&proto.input(), &proto.output(), &proto.value_info()})
            for (const auto& info : *infos) annotate(info, scope);
        proto.clear_node();
        proto.clear_initializer();
        proto.clear_sparse_initializer();
        proto.clear_input();
        proto.clear_output();
        proto.clear_value_info();
        model_[id].extras = proto.SerializeAsString();
        return id;
    }

    /// Reads a graph's nodes. All outputs are declared first, because files are not always in topological order.
    void readNodes(google::protobuf::RepeatedPtrField<onnx::NodeProto>& protos, NameScope& scope) {
        std::vector<NodeId> ids;
        for (const auto& proto : protos) {
            const std::string domain = domainOf(proto.domain());
            const auto opset = scope.opsets->find(domain);
            const NodeId id = model_.nodes.add({.name = proto.name(),
                                                .op = proto.op_type(),
                                                .domain = domain,
                                                .opset = opset != scope.opsets->end() ? opset->second : 0,
                                                .graph = scope.graph});
            for (const std::string& name : proto.output()) {
                const TensorId output = name.empty() ? TensorId() : declare(name, scope, id);
                model_[id].outputs.push_back(output);
            }
            ids.push_back(id);
        }
        for (int i = 0; i < protos.size(); ++i) {
            try {
                readNode(protos[i], ids[i], scope);
            } catch (const Error& error) {
                throw scope.depth > 3 ? error : error.about(describeNode(model_, ids[i]));
            }
        }
        model_[scope.graph].nodes = std::move(ids);
        sortGraph(model_, scope.graph);
    }

    void readNode(onnx::NodeProto& proto, NodeId id, const NameScope& scope) {
        for (const std::string& name : proto.input()) model_[id].inputs.push_back(resolve(name, scope));
        model_[id].isMalformed = !arityProblem(model_[id]).empty();
        for (auto& attribute : *proto.mutable_attribute()) {
            if (attribute.ref_attr_name().empty()) {
                Attribute::Value value = readAttribute(attribute, scope, id);
                model_[id].set(attribute.name(), std::move(value));
            } else if (const Attribute* given =
                           scope.call != nullptr ? scope.call->find(attribute.ref_attr_name()) : nullptr) {
                model_[id].set(attribute.name(), given->value);
            }
        }
        if (WeightPtr weight = constantOf(model_[id]); weight && model_[id].output().valid())
            setWeight(model_[id].output(), std::move(weight));
        if (model_[id].is("Constant") && model_[id].output().valid() && proto.attribute_size() == 1 &&
            proto.attribute(0).has_sparse_tensor())
            setWeight(model_[id].output(), takeWeight(*proto.mutable_attribute(0)->mutable_sparse_tensor()));
        if (const onnx::FunctionProto* function = calledBy(proto)) instantiate(id, *function, scope);
        if (model_[id].domain.empty() && !unknownPartOf(model_[id]).empty()) model_[id].isMalformed = true;
        for (const auto& entry : proto.metadata_props())
            if (entry.key() == "namespace") model_[id].scope = scopeFromNamespace(entry.value());
        if (!proto.name().empty()) proto.clear_name();
        proto.clear_op_type();
        proto.clear_domain();
        proto.clear_input();
        proto.clear_output();
        proto.clear_attribute();
        model_[id].extras = proto.SerializeAsString();
    }

    Attribute::Value readAttribute(onnx::AttributeProto& proto, const NameScope& scope, NodeId owner) {
        using Proto = onnx::AttributeProto;
        switch (proto.type()) {
            case Proto::INT: return proto.i();
            case Proto::FLOAT: return proto.f();
            case Proto::STRING: return proto.s();
            case Proto::INTS: return Shape(proto.ints().begin(), proto.ints().end());
            case Proto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
            case Proto::STRINGS: return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
            case Proto::TENSOR: return takeWeight(*proto.mutable_t());
            case Proto::GRAPH: return readGraph(*proto.mutable_g(), scope, owner);
            default: return RawAttribute{proto.SerializeAsString()};
        }
    }

    Model& model_;
    std::map<const onnx::TensorProto*, WeightPtr> detachedWeights_;
    bool isLarge_ = false;
    std::unordered_map<std::string, const onnx::FunctionProto*> functions_;
    std::unordered_map<const onnx::FunctionProto*, ExpandedSize> expandedSizes_;
};

/// Guesses from the first bytes why they do not parse as a model. An ONNX file starts with its IR version, field 1.
std::string whyUnreadable(std::string_view bytes) {
    if (bytes.starts_with("version https://git-lfs"))
        return "this is a Git LFS pointer, not the model; fetch it with `git lfs pull`";
    if (bytes.starts_with("PK"))
        return "this is a zip archive, such as a PyTorch checkpoint, not an ONNX model; export it to ONNX first";
    if (bytes.size() > 2 && bytes[0] == 8 && bytes[1] > 0 && bytes[1] < 64)
        return "this ONNX model is truncated or damaged; copy or export it again";
    return "this is not an ONNX model";
}

/// Parses a model and infers its types. If `file` is not null, it is the file that the bytes came from, and large
/// weights are read from there on demand instead of being kept in memory.
ModelPtr parse(std::string_view bytes, const Path& path, const HeldFile* file) {
    require(!bytes.empty(), "the file is empty");
    const std::optional<SlimModel> slim = file != nullptr ? std::optional(SlimModel(bytes)) : std::nullopt;
    onnx::ModelProto proto;
    const std::string_view message = slim ? slim->bytes : bytes;
    if (!proto.ParseFromString({message.data(), message.size()}) || !proto.has_graph())
        invalid("{}", whyUnreadable(bytes));
    require(proto.opset_import_size() > 0, "the model names no opset: it is truncated, or older than ONNX 1.0");
    std::map<const onnx::TensorProto*, WeightPtr> detachedWeights;
    if (slim)
        for (const auto& [index, data] : slim->rawData)
            detachedWeights[&proto.graph().initializer(index)] =
                readWeight(proto.graph().initializer(index), *file, data.data() - bytes.data(), data.size());
    const auto model = std::make_shared<Model>();
    model->path = path;
    model->fileBytes = bytes.size();
    model->fileKey = Key().with(bytes);
    Reader(*model, std::move(detachedWeights)).readModel(proto);
    // Defining a fused operator may need ranks that inference can find only after the operators before it are defined,
    // so the two steps alternate.
    constexpr int kMostRounds = 3;
    model->inferenceProblem = inferTypes(*model);
    for (int round = 0; round < kMostRounds && defineFusedOperators(*model); ++round)
        model->inferenceProblem = inferTypes(*model);
    return model;
}

}  // namespace

void instantiateFunction(Model& model, NodeId call, const onnx::FunctionProto& function) {
    Opsets opsets = model.opsets;
    opsets[model[call].domain] = model[call].opset;
    if (model[call].name.empty()) model[call].name = model[call].op;  // so that errors in the body can name it
    Reader(model).instantiate(call, function, {.opsets = &opsets});
}

ModelPtr parseModel(std::string_view bytes, const Path& path) { return parse(bytes, path, nullptr); }

ModelPtr loadModel(const Path& fileOrFolder, const Progress& progress) {
    const Path path = modelFileAt(fileOrFolder);
    return concerning(path, [&] {
        const HeldFile file(path);
        require(file.size() <= INT32_MAX, "an ONNX file cannot exceed 2 GiB; export the model with external data");
        ModelPtr model = parse(readFile(path), path, file.size() > largestResidentModel() ? &file : nullptr);
        if (!model->inferenceProblem.empty()) progress.warn(formatted("{}: {}", path, model->inferenceProblem));
        return model;
    });
}

}  // namespace ql
