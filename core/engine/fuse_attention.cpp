#include "core/engine/fusion.h"
#include "core/engine/linear.h"
#include "kernels/cpu/attention.h"
#include "kernels/device/device.h"
#include "kernels/movement.h"
#include "kernels/rows.h"

namespace ql {
namespace {

enum Slot : uint8_t { kQueries, kKeys, kValues, kFactor, kMask };

/// The nodes that compute the attention scores, which are the Softmax's input.
struct Scores {
    std::vector<NodeId> nodes;  // in topological order, starting with the MatMul
    TensorId factor, mask;
    Fn scaling = Fn::Mul;
};

/// Returns the tensor's producer if it is one of `operators`, and the tensor has one reader and is not observed.
NodeId producerAmong(const FusionSite& site, TensorId tensor, std::initializer_list<std::string_view> operators) {
    const NodeId id = site.exclusiveProducer(tensor);
    return id.valid() && !site.wanted[tensor] && site.model[id].isAny(operators) ? id : NodeId();
}

/// Whether the node multiplies floats by a second operand that is not constant. A MatMul of two dequantized operands is
/// left to fuseIntegerProduct().
bool multipliesActivations(const FusionSite& site, const Node& node) {
    const DType type = site.model.typeOf(node.input(1));
    return (type == DType::Float32 || type == DType::Undefined || (isHalf(type) && !site.isOnCpu)) &&
           !site.constant[node.input(1)] &&
           !(site.dequantizer(node.input(0)).valid() && site.dequantizer(node.input(1)).valid());
}

/// Matches MatMul → [Div or Mul], ending in `tensor`.
std::optional<Scores> scaledProduct(const FusionSite& site, TensorId tensor) {
    Scores scores;
    const NodeId scale = producerAmong(site, tensor, {"Div", "Mul"});
    if (scale.valid()) {
        const Node& node = site.model[scale];
        const size_t side = node.is("Mul") && site.constant[node.input(0)] ? 0 : 1;
        scores = {{scale}, node.input(side), {}, node.is("Div") ? Fn::Div : Fn::Mul};
        tensor = node.input(1 - side);
    }
    const NodeId product = producerAmong(site, tensor, {"MatMul"});
    if (!product.valid() || !multipliesActivations(site, site.model[product])) return std::nullopt;
    scores.nodes.insert(scores.nodes.begin(), product);
    return scores;
}

/// Like scaledProduct(), with an optional Add of a mask after it.
std::optional<Scores> maskedProduct(const FusionSite& site, TensorId tensor) {
    const NodeId add = producerAmong(site, tensor, {"Add"});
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

/// Matches Where(IsNaN(softmax), 0, softmax), which PyTorch exports to handle rows that are entirely masked. Returns
/// the Softmax node, or an invalid id if there is no match. The IsNaN and Where nodes are stored in `guard`.
NodeId guardedSoftmax(const FusionSite& site, TensorId tensor, std::vector<NodeId>& guard) {
    const Model& model = site.model;
    const NodeId where = producerAmong(site, tensor, {"Where"});
    if (!where.valid()) return {};
    const NodeId test = producerAmong(site, model[where].input(0), {"IsNaN"});
    const Weight* filler = model.weightOf(model[where].input(1));
    const TensorId probabilities = model[where].input(2);
    const NodeId softmax = site.nativeProducer(probabilities);
    if (!test.valid() || model[test].input(0) != probabilities || filler == nullptr || filler->size() != 1 ||
        filler->shape().size() > 1 || filler->value().item<float>() != 0 || !softmax.valid() ||
        !model[softmax].is("Softmax") || model[softmax].graph != model[where].graph || site.wanted[probabilities] ||
        site.uses.isOutput[probabilities] || site.uses.readers[probabilities].size() != 2)
        return {};
    guard = {test, where};
    return softmax;
}

struct Products {
    Linear scores{false}, mix{false};
};

/// Computes attention as two matrix products, with one kernel between them for the scale, the mask and the softmax.
/// Returns an invalid tensor if the operands do not suit that kernel.
Tensor attendByProducts(Call& call, Fn scaling, bool zeroesNan) {
    constexpr int64_t kAlignedLength = 8;  // GPU libraries are much faster on rows of a multiple of this length
    const Tensor& queries = call[kQueries];
    const DType type = queries.type();
    Device* device = queries.device();
    const auto isUnfit = [&](const Tensor& x) { return x.valid() && (x.type() != type || x.size() == 0); };
    if (!isFloat(type) || type == DType::Float64 || std::ranges::any_of(call.inputs, isUnfit) ||
        std::min({queries.rank(), call[kKeys].rank(), call[kValues].rank()}) < 2 ||
        call[kKeys].dim(-1) != call[kValues].dim(-2) || (device != nullptr && !device->has(DeviceKernel::Attention)))
        return {};
    const Shape shape = MatMulShape(queries.shape(), call[kKeys].shape(), false).resultShape();
    Weighing weighing{type, shape.back(), scaling, std::nullopt, call.optional(kMask), zeroesNan};
    if (const Tensor factor = call.optional(kFactor); factor.valid()) {
        if (factor.size() != 1 || factor.rank() > shape.size() || factor.device() != nullptr) return {};
        weighing.factor = factor.item<float>();
    }
    if (weighing.mask.valid() && broadcastShapes(weighing.mask.shape(), shape) != shape) return {};

    const auto padded = [&](const Tensor& x, size_t fromEnd) {
        return padToMultiple(x.plain(), x.rank() - fromEnd, device != nullptr ? kAlignedLength : 1);
    };
    auto& products = call.cachedState<Products>();
    const Tensor scores = products.scores.run({.x = queries.plain(), .w = padded(call[kKeys], 1), .mayRound = true});
    return products.mix.run({.x = weighScores(scores, weighing), .w = padded(call[kValues], 2), .mayRound = true})
        .to(type);
}

}  // namespace

std::optional<Step> fuseAttention(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    if (!model[last].is("MatMul") || !multipliesActivations(site, model[last])) return std::nullopt;
    std::vector<NodeId> guard;
    NodeId softmax = producerAmong(site, model[last].input(0), {"Softmax"});
    if (!softmax.valid() && !site.isOnCpu) softmax = guardedSoftmax(site, model[last].input(0), guard);
    const std::optional<Scores> scores = softmax.valid() ? maskedProduct(site, model[softmax].input(0)) : std::nullopt;
    // Before opset 7, Add and Mul broadcast according to an attribute, which the fused kernel does not read.
    if (!scores || model[last].opset < 7) return std::nullopt;

    const Node& first = model[scores->nodes.front()];
    Step step{.subject = softmax,
              .nodes = scores->nodes,
              .inputs = {first.input(0), first.input(1), model[last].input(1), scores->factor, scores->mask},
              .outputs = {model[last].output()},
              .mayRunUnfused = true};
    step.nodes.push_back(softmax);
    step.nodes.insert(step.nodes.end(), guard.begin(), guard.end());
    step.nodes.push_back(last);
    step.fused = [scaling = scores->scaling, isOnCpu = site.isOnCpu, zeroesNan = !guard.empty()](Call& call) {
        const int64_t axis = call.node.integer("axis", call.node.opset >= 13 ? -1 : 1);
        if (axis != -1 && axis != std::ssize(call[kQueries].shape()) - 1) return false;
        const Tensor result = isOnCpu ? cpu::attend({call[kQueries], call[kKeys], call[kValues], call.optional(kFactor),
                                                     call.optional(kMask), scaling})
                                      : attendByProducts(call, scaling, zeroesNan);
        if (!result.valid()) return false;
        call.give(result);
        call.state.kernel = isOnCpu ? "highway attention" : "attention";
        return true;
    };
    return step;
}

}  // namespace ql
