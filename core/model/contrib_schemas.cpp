#include "core/model/contrib_schemas.h"

#include <onnx/defs/shape_inference.h>

namespace ql {
namespace {

using Context = onnx::InferenceContext;

bool hasType(Context& context, size_t input) {
    return input < context.getNumInputs() && context.getInputType(input) != nullptr &&
           context.getInputType(input)->has_tensor_type();
}

/// Copies the input's type to the output, and returns the output's shape for the caller to adjust. Returns null if the
/// input or the output is missing, or if the shape is unknown or scalar.
onnx::TensorShapeProto* copyType(Context& context, size_t input, size_t output) {
    if (!hasType(context, input) || output >= context.getNumOutputs()) return nullptr;
    auto* type = context.getOutputType(output)->mutable_tensor_type();
    *type = context.getInputType(input)->tensor_type();
    return type->has_shape() && type->shape().dim_size() > 0 ? type->mutable_shape() : nullptr;
}

void inferSame(Context& context) { copyType(context, 0, 0); }

void inferSkipNorm(Context& context) {
    copyType(context, 0, 0);
    copyType(context, 0, 3);
}

void inferMatMulNBits(Context& context) {
    if (auto* shape = copyType(context, 0, 0))
        shape->mutable_dim()->rbegin()->set_dim_value(onnx::getAttribute(context, "N", 0));
}

void inferGatherBlockQuantized(Context& context) {
    if (!hasType(context, 2)) return;
    auto* type = context.getOutputType(0)->mutable_tensor_type();
    type->set_elem_type(context.getInputType(2)->tensor_type().elem_type());
    if (!onnx::hasNInputShapes(context, 2) || onnx::getInputShape(context, 0).dim_size() != 2 ||
        onnx::getAttribute(context, "gather_axis", 0) != 0)
        return;
    *type->mutable_shape() = onnx::getInputShape(context, 1);
    auto* width = type->mutable_shape()->add_dim();
    const bool packsTwoPerByte = context.getInputType(0)->tensor_type().elem_type() == onnx::TensorProto::UINT8 &&
                                 onnx::getAttribute(context, "bits", 4) == 4;
    if (const auto& stored = onnx::getInputShape(context, 0).dim(1); stored.has_dim_value())
        width->set_dim_value(stored.dim_value() * (packsTwoPerByte ? 2 : 1));
}

void inferGroupQueryAttention(Context& context) {
    const int64_t heads = onnx::getAttribute(context, "num_heads", 1);
    const int64_t packed = heads + 2 * onnx::getAttribute(context, "kv_num_heads", 1);
    if (auto* shape = copyType(context, 0, 0); shape != nullptr && !hasType(context, 1)) {
        auto& width = *shape->mutable_dim()->rbegin();
        width.has_dim_value() && packed > 0 ? width.set_dim_value(width.dim_value() / packed * heads) : width.Clear();
    }
    for (const size_t present : {1, 2})
        if (auto* shape = copyType(context, present + 2, present); shape != nullptr && shape->dim_size() == 4)
            shape->mutable_dim(2)->Clear();
}

void inferElementType(Context& context) {
    if (hasType(context, 0)) onnx::propagateElemTypeFromInputToOutput(context, 0, 0);
}

}  // namespace

const onnx::OpSchema* contribSchema(const std::string& op, const std::string& domain) {
    static const auto kSchemas = [] {
        std::map<std::string, onnx::OpSchema> schemas;
        for (const auto& [name, infer] : {std::pair(".SimplifiedLayerNormalization", &inferSame),
                                          {".Expm1", inferSame},
                                          {".GeGLU", inferSame},
                                          {".SwiGLU", inferSame},
                                          {"com.microsoft.BiasGelu", inferSame},
                                          {"com.microsoft.FastGelu", inferSame},
                                          {"com.microsoft.Gelu", inferSame},
                                          {"com.microsoft.QuickGelu", inferSame},
                                          {"com.microsoft.GatherBlockQuantized", inferGatherBlockQuantized},
                                          {"com.microsoft.GroupQueryAttention", inferGroupQueryAttention},
                                          {"com.microsoft.MatMulNBits", inferMatMulNBits},
                                          {"com.microsoft.MultiHeadAttention", inferElementType},
                                          {"com.microsoft.RotaryEmbedding", inferSame},
                                          {"com.microsoft.SkipLayerNormalization", inferSkipNorm},
                                          {"com.microsoft.SkipSimplifiedLayerNormalization", inferSkipNorm}})
            schemas[name].TypeAndShapeInferenceFunction(infer);
        return schemas;
    }();
    const auto found = kSchemas.find(domain + "." + op);
    return found != kSchemas.end() ? &found->second : nullptr;
}

}  // namespace ql
