#include "core/engine/fusion.h"
#include "kernels/cpu/attention.h"

namespace ql {
namespace {

enum Slot : uint8_t { kQueries, kKeys, kValues, kFactor, kMask };

/// The nodes that make a softmax's input.
struct Scores {
    std::vector<NodeId> nodes;  // the product first
    TensorId factor, mask;
    Fn scaling = Fn::Mul;
};

/// The tensor's maker, if it is one of these operators, and nothing else reads or observes the tensor.
NodeId makerAmong(const FusionSite& site, TensorId tensor, std::initializer_list<std::string_view> operators) {
    const NodeId id = site.privateMaker(tensor);
    return id.valid() && !site.wanted[tensor] && site.model[id].isAny(operators) ? id : NodeId();
}

/// A product of two activations in float32, which no other fuser wants.
bool multipliesActivations(const FusionSite& site, const Node& node) {
    const DType type = site.model.typeOf(node.input(1));
    return (type == DType::Float32 || type == DType::Undefined) && !site.constant[node.input(1)] &&
           !(site.dequantizer(node.input(0)).valid() && site.dequantizer(node.input(1)).valid());
}

/// MatMul → [Div or Mul]
std::optional<Scores> scaledProduct(const FusionSite& site, TensorId tensor) {
    Scores scores;
    const NodeId scale = makerAmong(site, tensor, {"Div", "Mul"});
    if (scale.valid()) {
        const Node& node = site.model[scale];
        const size_t side = node.is("Mul") && site.constant[node.input(0)] ? 0 : 1;
        scores = {{scale}, node.input(side), {}, node.is("Div") ? Fn::Div : Fn::Mul};
        tensor = node.input(1 - side);
    }
    const NodeId product = makerAmong(site, tensor, {"MatMul"});
    if (!product.valid() || !multipliesActivations(site, site.model[product])) return std::nullopt;
    scores.nodes.insert(scores.nodes.begin(), product);
    return scores;
}

/// Like scaledProduct(), with an optional Add of a mask after it.
std::optional<Scores> maskedProduct(const FusionSite& site, TensorId tensor) {
    const NodeId add = makerAmong(site, tensor, {"Add"});
    if (!add.valid()) return scaledProduct(site, tensor);
    for (const size_t side : {0, 1}) {
        if (std::optional<Scores> scores = scaledProduct(site, site.model[add].input(side))) {
            scores->nodes.push_back(add);
            scores->mask = site.model[add].input(1 - side);
            return scores;
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<Step> fuseAttention(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    if (!site.isOnCpu || !model[last].is("MatMul") || !multipliesActivations(site, model[last])) return std::nullopt;
    const NodeId softmax = makerAmong(site, model[last].input(0), {"Softmax"});
    const std::optional<Scores> scores = softmax.valid() ? maskedProduct(site, model[softmax].input(0)) : std::nullopt;
    // Before opset 7, Add and Mul broadcast by an attribute.
    if (!scores || model[last].opset < 7) return std::nullopt;
    const Node& first = model[scores->nodes.front()];
    Step step{.subject = softmax,
              .nodes = scores->nodes,
              .inputs = {first.input(0), first.input(1), model[last].input(1), scores->factor, scores->mask},
              .outputs = {model[last].output()}};
    step.nodes.insert(step.nodes.end(), {softmax, last});
    step.fused = [scaling = scores->scaling](Call& call) {
        const int64_t axis = call.node.integer("axis", call.node.opset >= 13 ? -1 : 1);
        if (axis != -1 && axis != std::ssize(call[kQueries].shape()) - 1) return false;
        const Tensor result = cpu::attend(
            {call[kQueries], call[kKeys], call[kValues], call.optional(kFactor), call.optional(kMask), scaling});
        if (!result.valid()) return false;
        call.give(result);
        call.state.kernel = "highway attention";
        return true;
    };
    return step;
}

}  // namespace ql
