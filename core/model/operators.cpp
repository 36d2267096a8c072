#include "core/model/operators.h"

#include <cmath>

namespace ql {

bool isProduct(const Node& node) { return node.isAny({"Conv", "ConvTranspose", "MatMul", "Gemm"}); }

int64_t outputChannels(const Node& product, const Shape& weights) {
    require(weights.size() >= 2, "its weights have shape ", weights);
    if (!product.is("ConvTranspose")) return product.is("Conv") || product.flag("transB") ? weights[0] : weights.back();
    return weights[1] * std::clamp<int64_t>(product.integer("group", 1), 1, 1 << 20);
}

bool picksElements(const Node& node) {
    if (node.is("Resize"))
        return node.word("mode", "nearest") == "nearest" &&
               node.word("coordinate_transformation_mode", "") != "tf_crop_and_resize";
    return (node.is("MaxPool") && !node.output(1).valid()) ||
           node.isAny({"DepthToSpace", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "SpaceToDepth",
                       "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"});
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
