#include "core/model/schema.h"

#include "core/model/proto.h"
#include "core/model/schema_lookup.h"

namespace ql {
namespace {

std::vector<bool> slotsOfType(const Parameters& parameters, size_t count, const std::string& typeName) {
    std::vector<bool> slots(count);
    for (size_t i = 0; i < count && !parameters.empty(); ++i)
        slots[i] = parameter(parameters, i).GetTypeStr() == typeName;
    return slots;
}

/// Returns the newest of the function's `versions` that the node's opset allows, or 0 if `versions` is empty.
int functionVersion(const std::vector<int>& versions, const Node& node) {
    int newest = 0;
    for (const int version : versions)
        if (version <= node.opset) newest = std::max(newest, version);
    // Some functions need a later opset than their operator does. The oldest version is then used, which works because
    // each node of a body carries its own opset.
    return newest == 0 && !versions.empty() ? std::ranges::min(versions) : newest;
}

}  // namespace

int newestDefinedOpset(const std::string& domain) {
    const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
    const auto found = ranges.find(domain);
    return found != ranges.end() ? found->second.second : 0;
}

bool hasCurrentDefinition(const Node& node) {
    // Opset 29 gave these operators new attributes or defaults. The other changes since libonnx 1.22 only add types, or
    // affect operators that are listed in signatures.cpp.
    constexpr int kChangedIn = 29;
    constexpr std::array kChanged{"CausalConvWithState", "HammingWindow", "LinearAttention",
                                  "MeanVarianceNormalization"};
    const bool hasChanged =
        node.domain.empty() && node.opset >= kChangedIn && std::ranges::count(kChanged, node.op) > 0;
    return definedSince(node) >= (hasChanged ? kChangedIn : 1);
}

bool definesAttribute(const Node& node, const std::string& attribute) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr && schema->attributes().contains(attribute);
}

bool isNewerThanChecker(const Model& model) {
    // ONNX added Attention's windows to opset 25 after libonnx 1.22 had defined that opset without them.
    const auto hasNewWindow = [](const Node& node) {
        return node.is("Attention") && std::ranges::any_of(node.attributes, [&](const Attribute& attribute) {
                   return !definesAttribute(node, attribute.name);
               });
    };
    return model.irVersion > onnx::IR_VERSION || model.opset() > newestDefinedOpset("") ||
           std::ranges::any_of(model.nodes, hasNewWindow);
}

int64_t irVersionFor(int opset) {
    constexpr std::array kFirstOpsetOfIr{9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28};  // for IR versions 4, 5, …
    return 3 + std::ranges::count_if(kFirstOpsetOfIr, [&](int first) { return first <= opset; });
}

int definedSince(const Node& node) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr ? schema->since_version() : 0;
}

std::string arityProblem(const Node& node) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    // ONNX Runtime writes some operators, such as LayerNormalization, in opsets that are older than they are.
    for (int opset = 1; schema == nullptr && node.domain.empty() && opset <= newestDefinedOpset(""); ++opset)
        schema = schemaOf(node, opset);
    if (schema == nullptr) return "";
    if (std::ssize(node.inputs) < schema->min_input() || std::ssize(node.inputs) > schema->max_input())
        return formatted("its operator does not take {}", countText(std::ssize(node.inputs), "input"));
    if (std::ssize(node.outputs) < schema->min_output() || std::ssize(node.outputs) > schema->max_output())
        return formatted("its operator does not have {}", countText(std::ssize(node.outputs), "output"));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        const auto& formal = parameter(schema->inputs(), i);
        if (!node.inputs[i].valid() && formal.GetOption() != onnx::OpSchema::Optional && node.op != "Resize")
            return formatted("its input {} is missing", formal.GetName());
    }
    if (!node.output().valid() && !schema->outputs().empty() &&
        schema->outputs().front().GetOption() == onnx::OpSchema::Single)
        return "its output is missing";
    return "";
}

std::string inputName(const Node& node, size_t input) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr && !schema->inputs().empty() ? parameter(schema->inputs(), input).GetName()
                                                          : formatted("input {}", input);
}

std::string outputName(const Node& node, size_t output) {
    const onnx::OpSchema* schema = schemaOf(node, node.opset);
    return schema != nullptr && !schema->outputs().empty() ? parameter(schema->outputs(), output).GetName()
                                                           : formatted("output {}", output);
}

std::optional<TypedSlots> slotsComputingIn(const Model& model, const Node& node, int opset, DType type) {
    const onnx::OpSchema* schema = schemaOf(node, opset);
    const auto first = std::ranges::find(node.inputs, DType::Float32, [&](TensorId id) { return model.typeOf(id); });
    if (schema == nullptr || schema->inputs().empty() || first == node.inputs.end()) return std::nullopt;
    const auto& formal = parameter(schema->inputs(), first - node.inputs.begin());
    const std::string wanted = formatted("tensor({})", type);
    if (std::ranges::none_of(formal.GetTypes(), [&](onnx::DataType each) { return *each == wanted; }))
        return std::nullopt;
    // These schemas have several type variables, but runtimes require them all to be the same type.
    if (node.isAny({"Attention", "RMSNormalization"})) {
        TypedSlots all{{}, std::vector<bool>(node.outputs.size(), true)};
        for (const TensorId input : node.inputs) all.inputs.push_back(model.typeOf(input) == DType::Float32);
        return all;
    }
    // ONNX defines these operators for other types, but runtimes refuse them.
    if (node.isAny({"EyeLike", "MeanVarianceNormalization"})) return std::nullopt;
    return TypedSlots{slotsOfType(schema->inputs(), node.inputs.size(), formal.GetTypeStr()),
                      slotsOfType(schema->outputs(), node.outputs.size(), formal.GetTypeStr())};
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
