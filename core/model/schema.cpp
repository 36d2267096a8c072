#include "core/model/schema.h"

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <charconv>

#include "core/model/editor.h"
#include "core/model/proto.h"
#include "core/model/topology.h"
#include "core/support/isolation.h"

namespace ql {
namespace {

using Parameters = std::vector<onnx::OpSchema::FormalParameter>;

const onnx::OpSchema* schemaOf(const Node& node, int opset) {
    return onnx::OpSchemaRegistry::Schema(node.op, opset, node.domain);
}

/// The last parameter may be variadic.
const onnx::OpSchema::FormalParameter& parameter(const Parameters& parameters, size_t i) {
    return parameters[std::min(i, parameters.size() - 1)];
}

std::vector<bool> slotsOfType(const Parameters& parameters, size_t count, const std::string& typeName) {
    std::vector<bool> slots(count);
    for (size_t i = 0; i < count && !parameters.empty(); ++i)
        slots[i] = parameter(parameters, i).GetTypeStr() == typeName;
    return slots;
}

void readInferred(const onnx::GraphProto& graph, Model& model) {
    for (const auto* infos : {&graph.input(), &graph.value_info(), &graph.output()}) {
        for (const auto& info : *infos) {
            TensorId id;
            std::from_chars(info.name().data(), info.name().data() + info.name().size(), id.index);
            if (!model.values.has(id) || model[id].weight) continue;
            if (ValueType type = readType(info.type()); type.element != DType::Undefined)
                model[id].type = std::move(type);
        }
    }
    for (const auto& node : graph.node())
        for (const auto& attribute : node.attribute())
            if (attribute.has_g()) readInferred(attribute.g(), model);
}

/// Notes each operator that inference turns to, and does not know those that it has crashed on.
class WatchedRegistry : public onnx::ISchemaRegistry {
public:
    WatchedRegistry(const std::set<std::string>& skipped, const Note& note) : skipped_(skipped), note_(note) {}

    const onnx::OpSchema* GetSchema(const std::string& op, int opset, const std::string& domain) const override {
        if (skipped_.contains(op)) return nullptr;
        note_(op);
        return onnx::OpSchemaRegistry::Schema(op, opset, domain);
    }

private:
    const std::set<std::string>& skipped_;
    const Note& note_;
};

/// ONNX's inference divides by attributes and follows null types, so it runs apart. False if it gave up on the way.
bool inferApart(onnx::ModelProto& proto, size_t nodes) {
    constexpr size_t kMostSkipped = 4;
    const auto seconds =
        static_cast<int>(5 + nodes / 1000 + proto.ByteSizeLong() / 10'000'000);  // a hundredfold margin
    onnx::OpSchemaRegistry::Schema("Relu");                                      // loads them all, once
    for (std::set<std::string> skipped; skipped.size() <= kMostSkipped;) {
        const Isolated outcome = isolate(seconds, [&](const Note& note) {
            const WatchedRegistry registry(skipped, note);
            char isComplete = 1;
            try {
                onnx::shape_inference::InferShapes(proto, &registry, onnx::ShapeInferenceOptions(false, 0, true));
            } catch (const std::exception&) {
                isComplete = 0;
            }
            return isComplete + proto.SerializeAsString();
        });
        if (outcome.survived)
            return proto.ParseFromString(std::string_view(outcome.words).substr(1)) && outcome.words[0] != 0;
        if (!skipped.insert(outcome.words).second) break;
    }
    return false;
}

/// Infers on `flat`, which has no calls, and stores in `model`. False if inference gave up part of the way.
bool inferOn(const Model& flat, Model& model) {
    constexpr int64_t kLargestShapeData = 64;
    const ProtoOptions options{true, [](const Weight& weight, onnx::TensorProto& tensor) {
                                   if (weight.size() <= kLargestShapeData && weight.isLoaded()) return false;
                                   tensor.set_data_location(onnx::TensorProto::EXTERNAL);
                                   return true;
                               }};
    onnx::ModelProto proto;
    writeProto(flat, options, proto);
    const bool complete = inferApart(proto, flat.nodes.size());
    readInferred(proto.graph(), model);
    return complete;
}

void inferWithOnnx(Model& model) {
    const bool hasCalls = std::ranges::any_of(model.nodes, [](const Node& node) { return node.body.valid(); });
    if (!hasCalls && std::ranges::none_of(model.nodes, &Node::isMalformed) && inferOn(model, model)) return;
    Model flat = model;
    inlineFunctions(flat);
    for (Graph& graph : flat.graphs) std::erase_if(graph.nodes, [&](NodeId id) { return flat[id].isMalformed; });
    if (inferOn(flat, model)) return;
    for (Value& value : flat.values) {  // a declared shape contradicts the graph, as happens after editing by hand
        if (!value.producer.valid()) continue;
        value.info.clear();
        value.type.dims.reset();
    }
    inferOn(flat, model);
}

/// Inference stops at an operator that it does not know. The nodes after one still share types among their tensors.
void shareTypes(Model& model) {
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        const onnx::OpSchema* schema =
            model.typeOf(node.output()) == DType::Undefined ? schemaOf(node, node.opset) : nullptr;
        if (schema == nullptr) continue;
        std::multimap<std::string, TensorId> byVariable;
        for (const auto& [tensors, formals] :
             {std::pair(&node.inputs, &schema->inputs()), {&node.outputs, &schema->outputs()}})
            for (size_t i = 0; i < tensors->size() && !formals->empty(); ++i)
                if ((*tensors)[i].valid() && parameter(*formals, i).GetIsHomogeneous())
                    byVariable.emplace(parameter(*formals, i).GetTypeStr(), (*tensors)[i]);
        for (const auto& [variable, known] : byVariable)
            for (auto [other, end] = byVariable.equal_range(variable); other != end && isNumeric(model.typeOf(known));
                 ++other)
                if (model.typeOf(other->second) == DType::Undefined)
                    model[other->second].type.element = model.typeOf(known);
    }
}

/// The newest version of the function that the node's opset allows; 0 if there is none.
int functionVersion(const std::vector<int>& versions, const Node& node) {
    int newest = 0;
    for (const int version : versions)
        if (version <= node.opset) newest = std::max(newest, version);
    // Some functions need a later opset than their operator does. Each of their nodes carries its own.
    return newest == 0 && !versions.empty() ? std::ranges::min(versions) : newest;
}

}  // namespace

int newestOpset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

int64_t irVersionFor(int opset) {
    constexpr std::array kFirstOpsetOfIr{9, 10, 11, 12, 15, 19, 21, 23, 24, 25};  // of IR 4, 5, …
    return 3 + std::ranges::count_if(kFirstOpsetOfIr, [&](int first) { return first <= opset; });
}

int definedSince(const Node& node) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr ? schema->since_version() : 0;
}

std::string arityProblem(const Node& node) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    // ONNX Runtime writes some operators, such as LayerNormalization, in opsets that are older than they are.
    for (int opset = 1; schema == nullptr && node.domain.empty() && opset <= newestOpset(); ++opset)
        schema = schemaOf(node, opset);
    if (schema == nullptr) return "";
    if (std::ssize(node.inputs) < schema->min_input() || std::ssize(node.inputs) > schema->max_input())
        return text("its operator does not take ", countText(std::ssize(node.inputs), "input"));
    if (std::ssize(node.outputs) < schema->min_output() || std::ssize(node.outputs) > schema->max_output())
        return text("its operator does not have ", countText(std::ssize(node.outputs), "output"));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        const auto& formal = parameter(schema->inputs(), i);
        if (!node.inputs[i].valid() && formal.GetOption() != onnx::OpSchema::Optional && node.op != "Resize")
            return text("its input ", formal.GetName(), " is missing");
    }
    if (!node.output().valid() && !schema->outputs().empty() &&
        schema->outputs().front().GetOption() == onnx::OpSchema::Single)
        return "its output is missing";
    return "";
}

std::string inputName(const Node& node, size_t input) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr && !schema->inputs().empty() ? parameter(schema->inputs(), input).GetName()
                                                          : text("input ", input);
}

std::string outputName(const Node& node, size_t output) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr && !schema->outputs().empty() ? parameter(schema->outputs(), output).GetName()
                                                           : text("output ", output);
}

std::optional<TypedSlots> slotsComputingIn(const Model& model, const Node& node, int opset, DType type) {
    const onnx::OpSchema* schema = schemaOf(node, opset);
    const auto first = std::ranges::find(node.inputs, DType::Float32, [&](TensorId id) { return model.typeOf(id); });
    if (schema == nullptr || schema->inputs().empty() || first == node.inputs.end()) return std::nullopt;
    const auto& formal = parameter(schema->inputs(), first - node.inputs.begin());
    const std::string wanted = text("tensor(", type, ")");
    if (std::ranges::none_of(formal.GetTypes(), [&](onnx::DataType each) { return *each == wanted; }))
        return std::nullopt;
    if (node.isAny({"Attention", "RMSNormalization"})) {  // these name several types, which runtimes need to be one
        TypedSlots all{{}, std::vector<bool>(node.outputs.size(), true)};
        for (const TensorId input : node.inputs) all.inputs.push_back(model.typeOf(input) == DType::Float32);
        return all;
    }
    if (node.isAny({"EyeLike", "MeanVarianceNormalization"})) return std::nullopt;  // defined, but runtimes refuse them
    return TypedSlots{slotsOfType(schema->inputs(), node.inputs.size(), formal.GetTypeStr()),
                      slotsOfType(schema->outputs(), node.outputs.size(), formal.GetTypeStr())};
}

void inferTypes(Model& model) {
    inferWithOnnx(model);
    shareTypes(model);
}

bool hasFunctionDefinition(const Node& node) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr && (schema->HasFunction() || schema->HasContextDependentFunction());
}

bool expandFunction(Model& model, NodeId id) {
    if (!hasFunctionDefinition(model[id])) return false;
    const onnx::OpSchema& schema = *schemaOf(model[id], model[id].opset);
    onnx::FunctionProto function;
    if (const int version = functionVersion(schema.context_dependent_function_opset_versions(), model[id]);
        version > 0) {
        onnx::NodeProto proto;
        writeProto(model, id, proto);
        std::vector<onnx::TypeProto> types;
        for (const TensorId input : model[id].inputs) {
            types.emplace_back();
            if (!input.valid()) continue;
            if (model.typeOf(input) == DType::Undefined) return false;
            writeType(model[input].type, types.back());
        }
        try {
            if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(proto, types), function,
                                                      version))
                return false;
        } catch (const std::exception&) {
            return false;
        }
    } else {
        function = *schema.GetFunction(functionVersion(schema.function_opset_versions(), model[id]));
    }
    for (const auto& [name, attribute] : schema.attributes())
        if (attribute.default_value.has_type()) *function.add_attribute_proto() = attribute.default_value;
    instantiateFunction(model, id, function);
    return true;
}

std::vector<OperatorInfo> allOperators() {
    std::map<std::pair<std::string, std::string>, OperatorInfo> sorted;
    for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas())
        sorted[{schema.domain(), schema.Name()}] = {schema.domain(), schema.Name(), schema.since_version(),
                                                    schema.HasFunction() || schema.HasContextDependentFunction()};
    std::vector<OperatorInfo> operators;
    operators.reserve(sorted.size());
    for (const auto& [key, info] : sorted) operators.push_back(info);
    return operators;
}

}  // namespace ql
