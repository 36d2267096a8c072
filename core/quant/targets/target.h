// What the quantizer must know of the runtime that an export is for.
#pragma once

#include "core/model/model.h"
#include "core/quant/formats/format.h"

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

/// How a target reads weights that are quantized in blocks.
struct BlockRules {
    enum class Reader : uint8_t {
        MatMulNBits,       // with GatherBlockQuantized for tables
        Dequantize,        // a DequantizeLinear of the matrix, before an ordinary MatMul
        DequantizeStacked  // a DequantizeLinear of [rows, blocks, block], which a Reshape makes a matrix
    };

    Reader reader = Reader::Dequantize;
    std::vector<int64_t> sizes{32, 16, 64, 128, 256};  // those that it takes, with its default first
    bool takesBytes = true;                            // else only 4-bit weights are in blocks
    bool takesPartialBlock = true;                     // at the end of a row
    bool canRoundInput = false;                        // its kernel can round the layer's input to int8

    bool fits(int64_t depth, int64_t block) const { return takesPartialBlock || depth % block == 0; }
};

struct TargetRules {
    std::string_view title;

    bool needsSymmetric = false;  // it takes no zero points, of weights or of activations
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

    BlockRules blocks;
    /// What a precision means on this target, where the recipe leaves its options open.
    std::vector<Format> usualFormats;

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
