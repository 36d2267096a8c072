#include "core/model/inference.h"

#include <onnx/shape_inference/implementation.h>

#include "core/model/inlining.h"
#include "core/model/proto.h"
#include "core/model/schema_lookup.h"
#include "core/model/topology.h"
#include "core/support/isolation.h"

namespace ql {
namespace {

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

}  // namespace

void inferTypes(Model& model) {
    inferWithOnnx(model);
    shareTypes(model);
}

}  // namespace ql
