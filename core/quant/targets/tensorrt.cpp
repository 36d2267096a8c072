// NVIDIA TensorRT, with explicit quantization.
#include "core/quant/passes.h"

namespace ql {

TargetRules tensorRtRules() {
    return {.title = "TensorRT",
            .needsSymmetric = true,
            .joins = [](const Node& node) { return node.is("Add"); },  // it moves Q across the others itself
            .obstacle = [](const Model& model, const Node& node) -> std::string {
                return isEmbedding(model, node) ? "TensorRT takes no int8 embedding table" : "";
            },
            .refusals = {{Precision::Int8Dynamic,
                          "TensorRT cannot build int8-dynamic, since it needs every scale as a constant; choose int8, "
                          "or another target"}},
            .passes = {insertQuantizers, insertCasts}};
}

}  // namespace ql
