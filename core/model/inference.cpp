#include "core/model/inference.h"

#include <onnx/shape_inference/implementation.h>

#include "core/model/contrib_schemas.h"
#include "core/model/inlining.h"
#include "core/model/proto.h"
#include "core/model/schema.h"
#include "core/model/schema_lookup.h"
#include "core/model/topology.h"
#include "core/support/numbers.h"

namespace ql {
namespace {

/// Copies the inferred types into the model. The graph's tensors are named by their ids; see ProtoOptions::numbered.
void readInferred(const onnx::GraphProto& graph, Model& model) {
    for (const auto* infos : {&graph.input(), &graph.value_info(), &graph.output()}) {
        for (const auto& info : *infos) {
            const TensorId id{numberIn<int32_t>(info.name()).value_or(-1)};
            if (!model.values.has(id) || model[id].weight) continue;
            if (ValueType type = readType(info.type()); type.element != DType::Undefined)
                model[id].type = std::move(type);
        }
    }
    for (const auto& node : graph.node())
        for (const auto& attribute : node.attribute())
            if (attribute.has_g()) readInferred(attribute.g(), model);
}

/// A schema registry that reports each operator that inference looks up, so that a crash can be blamed on an operator.
/// It hides the schemas of the operators in `skipped`, on which earlier attempts crashed.
class ReportingSchemaRegistry : public onnx::ISchemaRegistry {
public:
    ReportingSchemaRegistry(const std::set<std::string>& skipped, const Note& note) : skipped_(skipped), note_(note) {}

    const onnx::OpSchema* GetSchema(const std::string& op, int opset, const std::string& domain) const override {
        if (skipped_.contains(op)) return nullptr;
        note_(op);
        const onnx::OpSchema* own = contribSchema(op, domain);
        if (op == "LayerNormalization") opset = std::max(opset, kFirstWithLayerNorm);
        return own != nullptr ? own : onnx::OpSchemaRegistry::Schema(op, opset, domain);
    }

private:
    const std::set<std::string>& skipped_;
    const Note& note_;
};

/// Runs in the helper process. The request is one line of comma-separated operators to skip, then a serialised model.
/// The answer is one line that says why inference gave up (empty on success), then the model with whatever was
/// inferred.
std::string inferShapes(std::string_view request, const Note& note) {
    const size_t lineEnd = request.find('\n');
    const std::vector<std::string> listed = splitAtCommas(request.substr(0, lineEnd));
    const std::set<std::string> skipped(listed.begin(), listed.end());
    const ReportingSchemaRegistry registry(skipped, note);
    onnx::ModelProto proto;
    std::string failureReason;
    try {
        require(proto.ParseFromString({request.begin() + lineEnd + 1, request.end()}),
                "its graphs are nested too deeply");
        onnx::shape_inference::InferShapes(proto, &registry, onnx::ShapeInferenceOptions(false, 0, true));
    } catch (const std::exception& failure) {
        failureReason = failure.what();
        std::ranges::replace(failureReason, '\n', ' ');
    }
    return failureReason + "\n" + proto.SerializeAsString();
}

struct Inference {
    std::string failureReason;                   // why inference gave up; empty if it finished
    std::vector<std::string> crashingOperators;  // skipped because inference crashed or hung on them
};

/// Runs ONNX's shape inference in the helper process, because a bad model can crash it with a division by zero or a
/// null type. After a crash, tries again without the operator that caused it.
Inference inferIsolated(onnx::ModelProto& proto, size_t nodes) {
    constexpr size_t kMostSkipped = 4;
    const std::string bytes = proto.SerializeAsString();
    const auto seconds = static_cast<int>(5 + nodes / 1000 + bytes.size() / 10'000'000);  // a hundredfold margin
    std::vector<std::string> skipped;
    while (skipped.size() <= kMostSkipped) {
        const Isolated outcome = isolate(kInferShapes, joinText(skipped, ",") + "\n" + bytes, seconds);
        const std::string_view answer = outcome.words;
        if (const size_t lineEnd = answer.find('\n');
            outcome.survived && proto.ParseFromString({answer.begin() + (lineEnd + 1), answer.end()}))
            return {outcome.words.substr(0, lineEnd), skipped};
        if (outcome.survived || std::ranges::count(skipped, outcome.words) > 0) break;
        skipped.push_back(outcome.words);
    }
    return {"it crashes or hangs", skipped};
}

/// Runs inference on `flat`, which must have no function calls, and stores the inferred types in `model`.
Inference inferOn(const Model& flat, Model& model) {
    constexpr int64_t kLargestShapeData = 64;
    const ProtoOptions options{true, [](const Weight& weight, onnx::TensorProto& tensor) {
                                   if (weight.size() <= kLargestShapeData && weight.isLoaded()) return false;
                                   tensor.set_data_location(onnx::TensorProto::EXTERNAL);
                                   return true;
                               }};
    onnx::ModelProto proto;
    writeProto(flat, options, proto);
    Inference inference = inferIsolated(proto, flat.nodes.size());
    readInferred(proto.graph(), model);
    return inference;
}

Inference inferWithOnnx(Model& model) {
    const bool hasCalls = std::ranges::any_of(model.nodes, [](const Node& node) { return node.body.valid(); });
    if (!hasCalls && std::ranges::none_of(model.nodes, &Node::isMalformed))
        if (Inference inference = inferOn(model, model); inference.failureReason.empty()) return inference;
    Model flat = model;
    inlineFunctions(flat);
    for (Graph& graph : flat.graphs) std::erase_if(graph.nodes, [&](NodeId id) { return flat[id].isMalformed; });
    if (Inference inference = inferOn(flat, model); inference.failureReason.empty()) return inference;
    // Try again without the declared shapes. One may contradict the graph, as happens after editing a model by hand.
    for (Value& value : flat.values) {
        if (!value.producer.valid()) continue;
        value.info.clear();
        value.type.dims.reset();
    }
    return inferOn(flat, model);
}

/// Fills in the element types that ONNX's inference left unknown after an operator that it does not know. The tensors
/// of a node that share a type variable in its schema must have the same element type.
void propagateElementTypes(Model& model) {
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

}  // namespace

const IsolatedTask kInferShapes{"infer shapes", inferShapes};

std::string inferTypes(Model& model) {
    const Inference inference = inferWithOnnx(model);
    propagateElementTypes(model);
    if (inference.failureReason.empty() && inference.crashingOperators.empty()) return "";
    return formatted(
        "ONNX's shape inference failed{}{}, so some types and shapes are unknown, MACs may be too low, and nodes may "
        "be left in FP32",
        inference.crashingOperators.empty() ? "" : " on " + joinText(inference.crashingOperators),
        inference.failureReason.empty() ? "" : " (" + inference.failureReason + ")");
}

}  // namespace ql
