// NVIDIA TensorRT, with explicit quantization.
#include "core/quant/passes.h"

namespace ql {

TargetRules tensorRtRules() {
    return {.title = "TensorRT",
            .needsSymmetric = true,
            .hasByteBlocks = false,
            .blocks = {64, 128},
            .joins = [](const Node& node) { return node.is("Add"); },  // it moves Q across the others itself
            .obstacle = [](const Model& model, const Node& node) -> std::string {
                return isEmbedding(model, node) ? "TensorRT takes no int8 embedding table" : "";
            },
            .refusals = {{Precision::Int8Dynamic,
                          "TensorRT cannot build int8-dynamic, since it needs every scale as a constant; choose int8, "
                          "or another target"},
                         {Precision::W8A16, "TensorRT has no 16-bit integers; choose fp16 or w8, or another target"}},
            .passes = {emitWeightOnly, insertQuantizers, insertCasts}};
}

}  // namespace ql
