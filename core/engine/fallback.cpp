#include "core/engine/fallback.h"

#include "core/model/keys.h"
#include "core/model/onnx_file.h"
#include "core/model/schema.h"
#include "core/model/signatures.h"
#include "core/model/understanding.h"
#include "core/model/zip_map.h"

namespace ql {

namespace {

/// Whether an input of this type must be converted to float32. ONNX Runtime has no BF16 arithmetic, so such a node
/// computes in float32, and its results are rounded back once.
bool needsFloat32(const Node& node, DType type) {
    return type == DType::BFloat16 && !node.isAny({"Cast", "CastLike"}) && !node.op.starts_with("Sequence") &&
           !node.op.starts_with("Optional");
}

/// Whether ONNX Runtime would silently ignore one of the node's attributes. It normally rejects an attribute that it
/// does not implement, with two exceptions: its CPU MatMulNBits reads weights that were prepacked for CUDA as plain
/// ones, and its layer normalizations accept any attribute.
bool wouldIgnoreAnAttribute(const Node& node) {
    if (node.op == "MatMulNBits") return node.flag("weight_prepacked");
    if (!node.domain.empty() || !node.op.ends_with("LayerNormalization") || isUnderstood(node)) return false;
    const Signature* known = signatureOf(node);
    return known != nullptr && std::ranges::any_of(node.attributes, [&](const Attribute& attribute) {
               return !known->attributes.contains(attribute.name);
           });
}

/// Returns the opset to declare for the node. This is the oldest opset in which the node means the same, since ONNX
/// Runtime may be older than the model. A node that is not understood keeps its own opset.
int opsetToDeclare(const Node& node) {
    const int since = isUnderstood(node) ? definedSince(node) : 0;
    const int opset = since == 0 ? node.opset : std::max(since, node.domain.empty() ? std::min(node.opset, 7) : 0);
    // Opset 22 only added BF16 to the operators that it changed, and ONNX Runtime has no opset 22 kernel for several of
    // them.
    constexpr int kOnlyAddedBFloat16 = 22;
    return node.domain.empty() && opset == kOnlyAddedBFloat16 ? opset - 1 : opset;
}

/// Loads the serialized model in the helper process first, and throws if that fails, because ONNX Runtime crashes while
/// loading some invalid nodes. `kind` identifies the operator and its inputs; a kind that has loaded before on this
/// thread is not tried again.
void tryLoadingInHelper(const Key& kind, const std::string& bytes) {
    constexpr int kSeconds = 20;
    thread_local std::set<Key> safe;
    if (safe.contains(kind)) return;
    const Isolated outcome = isolate(kLoadInOnnxRuntime, bytes, kSeconds);
    if (!outcome.survived) unsupported("ONNX Runtime crashes on it; its attributes or inputs are likely invalid");
    if (!outcome.words.empty()) unsupported("{}", outcome.words);
    safe.insert(kind);
}

}  // namespace

const IsolatedTask kLoadInOnnxRuntime{"load in ONNX Runtime", [](std::string_view bytes, const Note&) -> std::string {
                                          try {
                                              const ort::Session tried(bytes);
                                              return "";
                                          } catch (const std::exception& refusal) {
                                              return refusal.what();
                                          }
                                      }};

void Fallback::open(const std::vector<DType>& types) {
    if (session_ && types == types_) return;
    session_.reset();
    const Node& node = model_[id_];
    if (!node.subgraphs().empty()) unsupported("a node with a subgraph cannot be handed to ONNX Runtime");
    if (wouldIgnoreAnAttribute(node)) unsupported("ONNX Runtime would ignore it on a CPU");
    std::vector<Value> inputs(types.size());
    for (size_t i = 0; i < types.size(); ++i) {
        if (!node.inputs[i].valid()) continue;
        const Value& value = model_[node.inputs[i]];
        inputs[i] = {.type = {.element = types[i], .opaque = value.type.opaque}, .weight = value.weight};
        if (!needsFloat32(node, types[i])) continue;
        inputs[i].type.element = DType::Float32;
        if (value.weight) inputs[i].weight = makeWeight(value.weight->value().to(DType::Float32));
    }
    const std::string bytes = singleNodeModel(model_, id_, inputs, opsetToDeclare(node));
    Key kind = operatorKey(node);
    for (const Value& input : inputs) {
        kind = kind.with(formatted("{}{}", input.type.element, input.weight ? input.weight->shape() : Shape()));
        if (input.weight && input.type.element == DType::Int64) kind = kind.with(input.weight->key());  // axes, sizes
    }
    tryLoadingInHelper(kind, bytes);
    session_.emplace(bytes);
    types_ = types;
}

std::string Fallback::problem(bool isAllowed) {
    const Node& node = model_[id_];
    std::string refusal = isAllowed ? whyOnnxRuntimeRefuses() : "ONNX Runtime was ruled out";
    const std::string unknown = signatureOf(node) != nullptr || definedSince(node) > 0 ? whyNotUnderstood(node) : "";
    if (refusal.empty() || (isAllowed && unknown.empty())) return refusal;
    return formatted("{}, and {}", unknown.empty() ? "it has no native kernel" : unknown, refusal);
}

std::string Fallback::whyOnnxRuntimeRefuses() {
    std::vector<DType> types;
    bool guessed = false;
    for (const TensorId input : model_[id_].inputs) {
        const bool isUnknown = input.valid() && model_.typeOf(input) == DType::Undefined;
        types.push_back(isUnknown ? DType::Float32 : model_.typeOf(input));
        guessed = guessed || isUnknown;
    }
    try {
        open(types);
        return "";
    } catch (const Error& error) {
        const std::string_view message = error.what();
        if (message.find("not a registered function") != std::string::npos ||
            message.find("No Op registered") != std::string::npos)
            return "its operator is unknown";
        return guessed && message.starts_with("ONNX Runtime says") ? "" : error.what();
    }
}

void Fallback::run(Call& call) {
    if (!zipMapKeysOf(model_, call.node.output()).empty()) return call.give(call[0]);
    std::vector<DType> types;
    std::vector<std::string> inputNames;
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
        types.push_back(call.inputs[i].type());
        if (!call.has(i) || model_[call.node.inputs[i]].weight) continue;
        inputNames.push_back(formatted("i{}", i));
        inputs.push_back(needsFloat32(call.node, call[i].type()) ? call[i].to(DType::Float32) : call[i]);
    }
    open(types);
    std::vector<std::string> outputNames;
    for (size_t i = 0; i < call.outputs.size(); ++i)
        if (call.wants(i)) outputNames.push_back(formatted("o{}", i));
    const std::vector<Tensor> outputs = session_->run(inputNames, inputs, outputNames);
    for (size_t i = 0, next = 0; i < call.outputs.size(); ++i) {
        if (!call.wants(i)) continue;
        const Tensor& output = outputs[next++];
        call.give(model_.typeOf(call.node.output(i)) == DType::BFloat16 ? output.to(DType::BFloat16) : output, i);
    }
    call.state.kernel = "onnxruntime";
}

}  // namespace ql
