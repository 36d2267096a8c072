// What the quantizer must know about the runtime that an export is made for.
#pragma once

#include "core/model/model.h"
#include "core/quant/formats/format.h"

namespace ql {

/// The runtimes that an export can be made for.
enum class Target : uint8_t { OnnxRuntime, TensorRt, Simulate, OpenVino, Qnn, OnnxRuntimeCuda };
constexpr std::array<std::string_view, 6> kTargetNames{"onnxruntime", "tensorrt", "simulate",
                                                       "openvino",    "qnn",      "onnxruntime-cuda"};

/// Which statically quantized nodes get a QuantizeLinear on their output.
enum class QuantizedResults : uint8_t {
    None,
    WhereRead,  // like ExceptMatMulAndGemm, but a Conv only if some node reads its output quantized
    ExceptMatMulAndGemm,
    All,
};

/// Why a runtime rejects a node of an exported model.
struct Objection {
    std::string reason;     // empty if the runtime accepts the node
    bool isCertain = true;  // false if the node only may fail, as in some editions of the runtime
};

/// How a target reads weights that are quantized in blocks.
struct BlockRules {
    enum class Reader : uint8_t {
        MatMulNBits,       // with GatherBlockQuantized for embedding tables
        Dequantize,        // a DequantizeLinear of the matrix, before an ordinary MatMul
        DequantizeStacked  // a DequantizeLinear of [rows, blocks, block], then a Reshape to a matrix
    };

    Reader reader = Reader::Dequantize;
    std::vector<int64_t> sizes{32, 16, 64, 128, 256};  // the supported block sizes, with the default first
    bool takesBytes = true;                            // 8-bit weights can be blockwise too, not only 4-bit ones
    bool takesPartialBlock = true;                     // the last block of a row may be shorter than the others
    bool canRoundInput = false;                        // the kernel can quantize the layer's input to int8
    bool takesHalfScales = false;                      // the kernel is as fast with FP16 scales, and still sums in FP32

    /// Whether the target accepts this block size for a matrix whose reduction axis has length `depth`.
    bool fits(int64_t depth, int64_t block) const { return takesPartialBlock || depth % block == 0; }
};

/// The capabilities and quirks of one runtime. Each target's source file in this folder fills one in.
struct TargetRules {
    std::string_view title;

    bool needsSymmetric = false;  // the runtime accepts no zero points, for weights or for activations
    QuantizedResults quantizedResults = QuantizedResults::None;
    bool quantizesBias = false;  // biases are quantized to int32
    /// A residual Add quantizes only its skip input. It reads the Conv's output in float, so that the two nodes fuse.
    bool quantizesOnlySkips = false;
    bool needsSignedOperands = false;   // a MatMul or Gemm of two activations needs operands without a zero point
    bool gathersInt8 = true;            // Gather accepts int8; otherwise an embedding is looked up between a DQ and a Q
    bool multipliesInt16 = true;        // it can multiply two activations that are both 16-bit integers
    bool hasIntegerLstm = false;        // it has ONNX Runtime's DynamicQuantizeLSTM
    bool mixesInt8 = false;             // a few dynamic INT8 or float layers among static INT8 ones cost little time
    bool hasIntegerTransposed = false;  // it has an integer ConvTranspose
    bool pairsSaturate = false;         // it adds two adjacent uint8 × int8 terms in 16 bits, which can saturate
    std::vector<DType> simulatedTypes;  // a node in one of these types is written in FP32, between Casts that round
    bool hasFloat32 = true;             // if false, the runtime computes FP32 nodes in FP16
    bool needsFixedShapes = false;      // it needs static shapes, and folds all shape arithmetic when it loads the file
    bool loadsInOrt = false;            // each export is tested in the bundled ONNX Runtime

    BlockRules blocks;
    /// The target's default format for a precision. It supplies the options that the recipe leaves open.
    std::vector<Format> usualFormats;

    /// Whether a node without weights, such as a pooling, should be quantized too when it lies between INT8 nodes.
    bool (*joins)(const Node&) = hasIntegerKernel;
    /// Returns why a node of the source cannot have the precision on this target, or an empty string if it can.
    std::string (*obstacle)(const Model&, const Node&, Precision) = [](const Model&, const Node&, Precision) {
        return std::string();
    };
    /// Whether the weights of this Conv or MatMul can have a scale for each output channel.
    bool (*scalesChannels)(const Node&) = [](const Node&) { return true; };
    /// Used with `pairsSaturate`: whether the runtime pairs this layer's weights the way that unsaturatingScales()
    /// assumes. If not, the weights get 7 bits, at which no pair can saturate.
    bool (*pairsNeighbours)(const Node&, const Shape& weights) = [](const Node&, const Shape&) { return true; };
    /// Returns the lowest opset in which the runtime computes the node correctly, or 0 if any opset will do.
    int (*leastOpset)(const Model&, const Node&, Precision) = [](const Model&, const Node&, Precision) { return 0; };
    /// Checks whether the runtime accepts a node of the exported graph. Null for a runtime that accepts every node.
    Objection (*objection)(const Model&, const Node&) = nullptr;

    std::map<Precision, std::string> refusals;  // the precisions that cannot be exported, each with its error message
    std::map<Precision, std::string> cautions;  // the warning for an export that uses the precision

    bool simulates(DType type) const { return std::ranges::count(simulatedTypes, type) > 0; }

    /// Whether a QuantizeLinear follows the fused group that starts at `head`. ONNX Runtime needs one to run a Conv in
    /// integers, and none after a MatMul or Gemm. TensorRT wants none at all, and Qualcomm's NPU one after every group.
    bool quantizesResult(const Model& model, const Node& head, Precision precision) const;
    /// Whether runtimes commonly have an integer kernel for the node. Quantizing such a node saves a conversion to
    /// float and back.
    static bool hasIntegerKernel(const Node& node);
};

TargetRules onnxRuntimeRules();
TargetRules onnxRuntimeCudaRules();
TargetRules tensorRtRules();
TargetRules simulationRules();
TargetRules openVinoRules();
TargetRules qnnRules();

/// Returns the opset whose operator definitions decide which nodes can compute in this 16-bit type. For BF16 it is at
/// least 22, the first with BF16 convolutions.
int opsetForTypes(const Model& model, DType type);

const TargetRules& rulesOf(Target target);

}  // namespace ql
