#include "core/model/operators.h"

#include <cmath>

#include "kernels/expression.h"

namespace ql {

bool isConvOrMatMul(const Node& node) { return hasTrait(node, OpTrait::Multiplies); }

int64_t outputChannels(const Node& layer, const Shape& weights) {
    require(weights.size() >= 2, "its weights have shape {}", weights);
    const int64_t groups = layer.is("ConvTranspose") ? std::clamp<int64_t>(layer.integer("group", 1), 1, 1 << 20) : 1;
    return weights[weightChannelAxis(layer, weights.size())] * groups;
}

size_t weightChannelAxis(const Node& layer, size_t rank) {
    if (rank < 2 || layer.is("Conv") || layer.flag("transB")) return 0;
    return layer.is("ConvTranspose") ? 1 : rank - 1;
}

bool isInference(const Node& batchNorm) {
    return !batchNorm.flag("training_mode") && batchNorm.flag("spatial", true) && !batchNorm.output(1).valid();
}

double epsilonOf(const Node& norm) { return norm.real("epsilon", 1e-5F); }

Tensor batchNormFactor(const Node& batchNorm, const Tensor& scale, const Tensor& variance, DType type) {
    Program program;
    return evaluate(load(program, scale) / compute(Fn::Sqrt, load(program, variance) + epsilonOf(batchNorm)), type);
}

TensorId matrixBeforeTranspose(const Model& model, TensorId id) {
    if (!id.valid() || !model[id].producer.valid() || !model[model[id].producer].is("Transpose")) return {};
    const Node& node = model[model[id].producer];
    const Weight* weight = model.weightOf(node.input(0));
    return weight != nullptr && weight->shape().size() == 2 && node.integers("perm", {1, 0}) == Shape{1, 0}
               ? node.input(0)
               : TensorId();
}

bool branchesDifferInRank(const Model& model, const Node& node) {
    const std::vector<GraphId> branches = node.subgraphs();
    const auto squeezes = [&](TensorId id) {
        return model[id].producer.valid() && model[model[id].producer].is("Squeeze");
    };
    const auto isAlike = [&](TensorId a, TensorId b) {
        const bool areKnown = model[a].type.dims && model[b].type.dims;
        return areKnown ? model[a].type.rank() == model[b].type.rank() : squeezes(a) == squeezes(b);
    };
    return node.is("If") && branches.size() == 2 &&
           !std::ranges::equal(model[branches[0]].outputs, model[branches[1]].outputs, isAlike);
}

bool handlesContainersOrText(const Node& node) {
    return node.domain.empty() &&
           (node.op.starts_with("Sequence") || node.op.starts_with("Optional") || node.op.starts_with("String") ||
            node.isAny({"ConcatFromSequence", "SplitToSequence", "RegexFullMatch", "TfIdfVectorizer"}));
}

bool isDequantized(const Model& model, TensorId id) {
    return id.valid() && model[id].producer.valid() && model[model[id].producer].op == "DequantizeLinear";
}

bool picksElements(const Node& node) {
    if (node.is("Resize"))
        return node.word("mode", "nearest") == "nearest" &&
               node.word("coordinate_transformation_mode", "") != "tf_crop_and_resize";
    return (node.is("MaxPool") && !node.output(1).valid()) || hasTrait(node, OpTrait::Moves);
}

bool onlyConverts(const Model& model, const Node& node) {
    return node.input(0).valid() &&
           (node.op.ends_with("uantizeLinear") || node.is("Identity") || (node.is("Sum") && node.inputs.size() == 1) ||
            (node.is("Cast") && isFloat(model.typeOf(node.input(0))) && isFloat(model.typeOf(node.output()))));
}

std::optional<Bounds> clipBounds(const Model& model, const Node& node) {
    if (node.is("Relu")) return Bounds{0, HUGE_VALF};
    if (!node.is("Clip")) return std::nullopt;
    Bounds bounds{node.real("min", -HUGE_VALF), node.real("max", HUGE_VALF)};
    for (const size_t input : {1, 2}) {
        if (!node.input(input).valid()) continue;
        const Weight* limit = model.weightOf(node.input(input));
        if (limit == nullptr || limit->size() != 1 || !isNumeric(limit->type())) return std::nullopt;
        (input == 1 ? bounds.low : bounds.high) = limit->value().item<float>();
    }
    return bounds.low <= bounds.high ? std::optional(bounds) : std::nullopt;
}

}  // namespace ql
