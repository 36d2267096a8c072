#include "core/model/signatures.h"

#include <ranges>
#include <unordered_map>

namespace ql {
namespace {

constexpr Slots kAll = ~Slots{0};
constexpr Slots first(int count) { return (Slots{1} << count) - 1; }
constexpr Slots slot(int index) { return Slots{1} << index; }

/// One row of the table of signatures. `operators` and `attributes` are space-separated lists. An attribute is written
/// `name` if the code handles every value, and otherwise `name=value|value`. An attribute that cannot change the
/// result, such as Dropout's seed at inference, is listed too.
struct Row {
    std::string_view operators;
    Slots inputs;
    std::string_view attributes = {};
    Slots outputs = first(1);
};

/// These operators have the attributes of a sliding window besides their own. Some exporters leave auto_pad empty.
constexpr Row kWindows{"AveragePool Conv ConvInteger ConvTranspose LpPool MaxPool QLinearConv com.microsoft.FusedConv",
                       0, "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID| dilations kernel_shape pads strides"};
constexpr Row kRecurrences{"GRU LSTM RNN", 0,
                           "activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional "
                           "hidden_size layout=0|1 output_sequence"};

// An operator that appears in several rows gets the union of those rows.
constexpr std::array kRows{
    kWindows,
    kRecurrences,
    Row{"Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Expm1 Floor GlobalAveragePool "
        "GlobalMaxPool HardSwish Identity IsNaN Log Mish Neg NonZero Not Reciprocal Relu Round Sigmoid Sign Sin Sinh "
        "Size Softplus Softsign Sqrt Tan Tanh",
        first(1)},
    Row{"Add And Div Equal Greater Less Mul Or Pow Sub Xor", first(2), "broadcast=0|1"},
    Row{"ArgMax ArgMin", first(1), "axis keepdims=0|1 select_last_index=0|1"},
    Row{"Attention", first(7),
        "is_causal=0|1 kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 right_window_size scale "
        "softcap softmax_precision=1|10|11|16",
        first(4)},
    Row{"AveragePool", first(1), "ceil_mode=0|1 count_include_pad=0|1"},
    Row{"BatchNormalization", first(5), "epsilon is_test=1 momentum spatial=0|1 training_mode=0|1", first(5)},
    Row{"BitCast", first(1), "to"},
    Row{"BitShift", first(2), "direction=LEFT|RIGHT"},
    Row{"BitwiseAnd BitwiseOr BitwiseXor Expand GreaterOrEqual LessOrEqual MatMul PRelu Tile", first(2)},
    Row{"Cast", first(1), "round_mode saturate to"},
    Row{"CastLike", first(2), "round_mode saturate"},
    Row{"Celu Elu LeakyRelu Swish ThresholdedRelu", first(1), "alpha"},
    Row{"Clip", first(3), "max min"},
    Row{"Compress Gather GatherElements", first(2), "axis"},
    Row{"Concat", kAll, "axis"},
    Row{"Constant", 0, "sparse_value value value_float value_floats value_int value_ints value_string value_strings"},
    Row{"ConstantOfShape", first(1), "value"},
    Row{"Conv", first(3), "group"},
    Row{"ConvInteger", first(4), "group"},
    Row{"ConvTranspose", first(3), "group output_padding output_shape"},
    Row{"CumProd CumSum", first(2), "exclusive=0|1 reverse=0|1"},
    Row{"DFT", first(3), "axis inverse=0|1 onesided=0|1"},
    Row{"DepthToSpace SpaceToDepth", first(1), "blocksize mode=DCR|CRD"},
    Row{"DequantizeLinear", first(3), "axis block_size output_dtype"},
    Row{"Dropout", first(3), "is_test=1 ratio seed", first(2)},
    Row{"DynamicQuantizeLinear", first(1), "", first(3)},
    Row{"Einsum", kAll, "equation"},
    Row{"EyeLike", first(1), "dtype k"},
    Row{"Flatten Hardmax LogSoftmax Softmax", first(1), "axis"},
    Row{"GRU", first(6), "linear_before_reset", first(2)},
    Row{"GatherND", first(2), "batch_dims"},
    Row{"GeGLU", first(2), "approximate=none|tanh"},
    Row{"Gelu", first(1), "approximate=none|tanh"},
    Row{"Gemm", first(3), "alpha beta broadcast transA transB"},
    Row{"GroupNormalization", first(3), "epsilon num_groups stash_type=1"},
    Row{"HardSigmoid", first(1), "alpha beta"},
    Row{"If", first(1), "else_branch then_branch", kAll},
    Row{"InstanceNormalization", first(3), "epsilon"},
    Row{"IsInf", first(1), "detect_negative=0|1 detect_positive=0|1"},
    Row{"LRN", first(1), "alpha beta bias size"},
    Row{"LSTM", first(8), "input_forget=0|1", first(3)},
    Row{"LayerNormalization", first(3), "axis epsilon stash_type=1", first(3)},
    Row{"Loop", kAll, "body", kAll},
    Row{"LpNormalization", first(1), "axis p=1|2"},
    Row{"LpPool", first(1), "ceil_mode=0|1 p"},
    Row{"MatMulInteger", first(4)},
    Row{"Max Mean Min Sum", kAll},
    Row{"MaxPool", first(1), "ceil_mode=0|1 storage_order=0|1", first(2)},
    Row{"MaxUnpool", first(3), "kernel_shape pads strides"},
    Row{"Mod", first(2), "fmod=0|1"},
    Row{"OneHot Scatter", first(3), "axis"},
    Row{"Pad", first(4), "mode=constant|edge|reflect|wrap pads value"},
    Row{"QLinearConv", first(9), "group"},
    Row{"QLinearMatMul", first(8)},
    Row{"QuantizeLinear", first(3), "axis block_size output_dtype precision saturate=0|1"},
    Row{"RMSNormalization SimplifiedLayerNormalization", first(2), "axis epsilon stash_type=1"},
    Row{"RNN", first(6), "", first(2)},
    Row{"Range", first(3), "stash_type"},
    Row{"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
        "ReduceSumSquare",
        first(2), "axes keepdims=0|1 noop_with_empty_axes=0|1"},
    Row{"Reshape", first(2), "allowzero=0|1"},
    Row{"Resize", first(4),
        "antialias=0|1 axes cubic_coeff_a exclude_outside=0|1 extrapolation_value mode=nearest|linear|cubic "
        "coordinate_transformation_mode=align_corners|asymmetric|half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
        "tf_crop_and_resize|tf_half_pixel_for_nn keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
        "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"},
    Row{"STFT", first(4), "onesided=0|1"},
    Row{"Scan", kAll,
        "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions", kAll},
    Row{"ScatterElements", first(3), "axis"},
    Row{"ScatterElements ScatterND", first(3), "reduction=none|add|mul|max|min"},
    Row{"Selu", first(1), "alpha gamma"},
    Row{"Shape", first(1), "end start"},
    Row{"Shrink", first(1), "bias lambd"},
    Row{"Slice", first(5), "axes ends starts"},
    Row{"Split", first(2), "axis num_outputs split", kAll},
    Row{"Squeeze Unsqueeze", first(2), "axes"},
    Row{"SwiGLU", first(2), "alpha"},
    Row{"TopK", first(2), "axis k largest=0|1 sorted=0|1", first(2)},
    Row{"Transpose", first(1), "perm"},
    Row{"Trilu", first(2), "upper=0|1"},
    Row{"Upsample", first(2), "mode=nearest|linear|bilinear scales"},
    Row{"Where", first(3)},

    // ONNX Runtime's operators that have a native kernel.
    Row{"com.microsoft.GatherBlockQuantized", first(4), "bits block_size gather_axis quantize_axis"},
    Row{"com.microsoft.GroupQueryAttention", first(10),
        "causal=1 do_rotary=0|1 k_quant_type=NONE kv_cache_bit_width=0 kv_num_heads local_window_size num_heads "
        "qk_output=0 rotary_interleaved=0|1 scale sliding_window_cache=0|1 smooth_softmax=-1|0 softcap "
        "v_quant_type=NONE",
        first(3)},
    Row{"com.microsoft.MatMulNBits", first(4) | slot(5),
        "K N accuracy_level=0|1|2|3|4 bits block_size weight_prepacked=0"},
    Row{"com.microsoft.RotaryEmbedding", first(4),
        "interleaved=0|1 is_packed_batching=0 num_heads rotary_embedding_dim scale=1"},
    Row{"com.microsoft.SkipLayerNormalization", first(5), "epsilon", slot(0) | slot(3)},
    Row{"com.microsoft.SkipSimplifiedLayerNormalization", first(4), "epsilon", slot(0) | slot(3)},

    // ONNX Runtime's operators that fused_definitions.cpp rewrites into plain ones.
    Row{"com.microsoft.Attention", first(4) | slot(5),
        "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 qkv_hidden_sizes rotary_embedding_dim "
        "scale unidirectional=0|1"},
    Row{"com.microsoft.EmbedLayerNormalization", first(9), "epsilon mask_index_type=0|1", first(3)},
    Row{"com.microsoft.FusedConv", first(4), "activation activation_params group"},
    Row{"com.microsoft.FusedGemm", first(3), "activation activation_alpha activation_beta alpha beta transA transB"},
    Row{"com.microsoft.FusedMatMul", first(2), "alpha transA transB transBatchA=0 transBatchB=0"},
};

std::vector<std::string_view> partsOf(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
    return parts;
}

void addRow(const Row& row, Signature& signature) {
    signature.inputs |= row.inputs;
    signature.outputs |= row.outputs;
    for (const std::string_view attribute : partsOf(row.attributes, ' ')) {
        const std::vector<std::string_view> sides = partsOf(attribute, '=');
        signature.attributes[sides[0]] = partsOf(sides.size() > 1 ? sides[1] : "", '|');
    }
}

}  // namespace

const Signature* signatureOf(const Node& node) {
    static const auto kByName = [] {
        std::unordered_map<std::string_view, Signature> byName;
        for (const Row& row : kRows)
            for (const std::string_view name : partsOf(row.operators, ' ')) addRow(row, byName[name]);
        return byName;
    }();
    const auto found = kByName.find(node.qualifiedOp());
    return found != kByName.end() ? &found->second : nullptr;
}

}  // namespace ql
