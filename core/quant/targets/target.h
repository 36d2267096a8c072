// What the quantizer must know of the runtime that an export is for.
#pragma once

#include "core/model/model.h"
#include "core/quant/scheme/precision.h"

namespace ql {

enum class Target : uint8_t { OnnxRuntime, TensorRt, Simulate };
constexpr std::array<std::string_view, 3> kTargetNames{"onnxruntime", "tensorrt", "simulate"};

struct PassContext;
using Pass = void (*)(PassContext&);

struct TargetRules {
    std::string_view title;

    bool needsSymmetric = false;    // activations
    bool quantizesResults = false;  // a Q follows each Conv and each neighbour
    bool quantizesBias = false;     // to int32
    bool pairsSaturate = false;     // two neighbouring 8-bit products are added in 16 bits
    bool simulatesHalves = false;   // a 16-bit node is written in FP32, between Casts
    bool hasBlockKernels =
        false;                  // MatMulNBits, which rounds its input to int8 in blocks; else blocks are read by a DQ
    bool hasByteBlocks = true;  // else only 4-bit weights are in blocks, and these must be whole
    std::vector<int64_t> blocks{32, 16, 64, 128, 256};  // the sizes that it takes, its own choice first

    /// Whether a node between INT8 nodes should be quantized too, if it has an integer kernel.
    bool (*joins)(const Node&) = [](const Node&) { return true; };
    /// Why the node cannot have integer weights there; empty if it can.
    std::string (*obstacle)(const Model&, const Node&) = [](const Model&, const Node&) { return std::string(); };
    /// The least opset in which the runtime gets the node right, or 0.
    int (*leastOpset)(const Model&, const Node&, Precision) = [](const Model&, const Node&, Precision) { return 0; };

    std::map<Precision, std::string> refusals;  // why nothing with this precision is exported
    std::map<Precision, std::string> cautions;  // what to say of an export that has it

    std::vector<Pass> passes;  // that write the plan into the graph
};

const TargetRules& rulesOf(Target target);

TargetRules onnxRuntimeRules();
TargetRules tensorRtRules();
TargetRules simulationRules();

}  // namespace ql
