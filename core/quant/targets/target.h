// What the quantizer must know of the runtime that an export is for.
#pragma once

#include "core/model/model.h"
#include "core/quant/formats/precision.h"

namespace ql {

/// The runtimes that an export can be made for.
enum class Target : uint8_t { OnnxRuntime, TensorRt, Simulate, OpenVino, Qnn, OnnxRuntimeCuda };
constexpr std::array<std::string_view, 6> kTargetNames{"onnxruntime", "tensorrt", "simulate",
                                                       "openvino",    "qnn",      "onnxruntime-cuda"};

/// The integer nodes that a Q follows.
enum class QuantizedResults : uint8_t {
    None,
    WhereRead,  // as the next, but a Conv only if some node reads its result quantized
    ExceptMatrixProducts,
    All,
};

/// Why a runtime does not take a node of an export.
struct Objection {
    std::string reason;     // empty if it does take it
    bool isCertain = true;  // else only some editions of the runtime refuse it
};

struct TargetRules {
    std::string_view title;

    bool needsSymmetric = false;  // activations
    QuantizedResults quantizedResults = QuantizedResults::None;
    bool quantizesBias = false;         // to int32
    bool quantizesOnlySkips = false;    // a residual Add reads its Conv's result in float, so that the two fuse
    bool needsSignedOperands = false;   // in a product of two activations
    bool gathersBytes = true;           // else an embedding is looked up between a DQ and a Q
    bool multipliesShorts = true;       // two activations in 16-bit integers
    bool hasIntegerLstm = false;        // ONNX Runtime's DynamicQuantizeLSTM
    bool hasIntegerTransposed = false;  // ConvTranspose
    bool pairsSaturate = false;         // two neighbouring 8-bit products are added in 16 bits
    std::vector<DType> simulatedTypes;  // a node in one of these is written in FP32, between Casts that round
    bool hasFloat32 = true;             // else it computes FP32 nodes in FP16
    bool needsFixedShapes = false;      // and then computes what depends only on shapes while it loads the file
    bool loadsInOrt = false;            // so that each export is tried in the bundled ONNX Runtime
    bool hasBlockKernels = false;       // MatMulNBits; else blocks are read by a DQ
    bool roundsBlockInput = false;      // that kernel can round its input to int8
    bool hasByteBlocks = true;          // else only 4-bit weights are in blocks
    bool hasPartBlocks = true;          // a row may end with a part of a block
    bool stacksBlocks = false;          // a DQ reads [rows, blocks, block], which a Reshape makes a matrix
    std::vector<int64_t> blocks{32, 16, 64, 128, 256};  // the sizes that it takes, its own choice first

    /// Whether a node between INT8 nodes should be quantized too.
    bool (*joins)(const Node&) = hasIntegerKernel;
    /// Why a node of the source cannot have the precision there; empty if it can.
    std::string (*obstacle)(const Model&, const Node&, Precision) = [](const Model&, const Node&, Precision) {
        return std::string();
    };
    /// Whether a product's weights can have a scale for each output channel.
    bool (*scalesChannels)(const Node&) = [](const Node&) { return true; };
    /// With `pairsSaturate`: whether a product's pairs of weights are the ones that unsaturatingScales() bounds. If
    /// not, the weights get 7 bits, at which no pair saturates.
    bool (*pairsNeighbours)(const Node&, const Shape& weights) = [](const Node&, const Shape&) { return true; };
    /// The least opset in which the runtime gets the node right, or 0.
    int (*leastOpset)(const Model&, const Node&, Precision) = [](const Model&, const Node&, Precision) { return 0; };
    /// To a node of the export; null for a runtime that takes every node.
    Objection (*objection)(const Model&, const Node&) = nullptr;

    std::map<Precision, std::string> refusals;  // why nothing with this precision is exported
    std::map<Precision, std::string> cautions;  // what to say of an export that has it

    bool simulates(DType type) const { return std::ranges::count(simulatedTypes, type) > 0; }

    /// Whether a QuantizeLinear follows the fused group that starts at `head`. ONNX Runtime needs one to run a Conv in
    /// integers, and none after a MatMul or Gemm. TensorRT wants none at all, and Qualcomm's NPU one after every group.
    bool quantizesResult(const Model& model, const Node& head, Precision precision) const;
    /// Runtimes commonly have an integer kernel for these, which saves converting to float and back.
    static bool hasIntegerKernel(const Node& node);
};

TargetRules onnxRuntimeRules();
TargetRules onnxRuntimeCudaRules();
TargetRules tensorRtRules();
TargetRules simulationRules();
TargetRules openVinoRules();
TargetRules qnnRules();

/// The opset whose definitions say which nodes can compute in this 16-bit type.
int opsetForTypes(const Model& model, DType type);

const TargetRules& rulesOf(Target target);

}  // namespace ql
