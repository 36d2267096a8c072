// ONNX Runtime's operators for weights that are quantized in blocks.

#include "core/engine/linear.h"
#include "core/engine/registry.h"
#include "kernels/device/kernels.h"

namespace ql {
namespace {

int bitsOf(const Node& node) { return static_cast<int>(std::clamp<int64_t>(node.integer("bits", 4), 0, 64)); }

struct BlockWeightState {
    Tensor packed;        // the weights as packed for the CPU's kernel
    Linear linear{true};  // for a device, which dequantizes the weights in each run
};

/// Widens a table's scales, once for as long as they are the same tensor.
const Tensor& wideScales(Call& call) {
    auto& [given, wide] = call.cachedState<std::pair<Tensor, Tensor>>();
    if (given.data() != call[2].data()) wide = (given = call[2]).to(DType::Float32);
    return wide;
}

Tensor widened(const Tensor& x) { return isHalf(x.type()) ? x.to(DType::Float32) : x; }

void multiplyByBlocks(Call& call) {
    constexpr int64_t kInt8Accuracy = 4;
    constexpr int64_t kLongestFastBlock = 256;
    const Node& node = call.node;
    auto& [packed, linear] = call.cachedState<BlockWeightState>();
    // Packed weights hold their scales, so FP16 ones are widened only until then.
    const bool readsScales = !packed.valid() || call[0].device() != nullptr;
    const BlockMatrix w{node.need<int64_t>("N"),
                        node.need<int64_t>("K"),
                        node.need<int64_t>("block_size"),
                        bitsOf(node),
                        call[1],
                        readsScales ? widened(call[2]) : call[2],
                        widened(call.optional(3))};
    if (readsScales) w.check();
    const DType type = call[0].type();
    for (const size_t i : {0, 5})
        if (call.has(i)) call.inputs[i] = widened(call[i]);
    require(call[0].type() == DType::Float32 && call[0].rank() > 0 && call[0].dim(-1) == w.depth,
            "an input of {} {} does not fit K = {}", call[0].type(), call[0].shape(), w.depth);
    require(!call.has(5) || (call[5].type() == DType::Float32 && call[5].size() == w.columns),
            "its bias does not fit N = {}", w.columns);
    // Outside these conditions ONNX Runtime has no integer kernel, and computes in float whatever accuracy_level says.
    const bool roundsInput = node.integer("accuracy_level", 0) == kInt8Accuracy && w.bits >= 4 &&
                             w.block <= kLongestFastBlock && w.zeros.type() != DType::Float32;
    if (Device* gpu = call[0].device()) {
        const Tensor x = roundsInput ? device::roundInputBlocks(call[0], w.block) : call[0];
        call.give(linear.run({.x = x, .w = device::widen(w, nullptr, *gpu), .bias = call.optional(5)}).to(type));
        call.state.kernel = formatted("widened w{}{}, {}", w.bits, roundsInput ? "a8" : "", linear.kernel());
        return;
    }
    const auto pack = [&] { return cpu::packBlocks(w); };
    if (const Packer packer =
            packed.valid() ? Packer() : call.runner.packerFor({node.input(1), node.input(2), node.input(3)}))
        packed = packer(formatted("blocks {}", Shape{w.columns, w.depth, w.block, w.bits}), pack);
    call.give(
        cpu::multiplyBlocks(call[0], w, packed.valid() ? packed : pack(), call.optional(5), roundsInput).to(type));
    call.state.kernel = formatted("highway w{}{}", w.bits, roundsInput ? "a8" : "");
}

void gatherBlocks(Call& call) {
    const Tensor& table = call[0];
    const int bits = bitsOf(call.node);
    if (table.type() != DType::UInt8 || table.rank() != 2 || normalAxis(call.node.integer("gather_axis", 0), 2) != 0 ||
        normalAxis(call.node.integer("quantize_axis", 1), 2) != 1 || (bits != 4 && bits != 8))
        unsupported("there is a native kernel only for rows of a table of bytes");
    BlockMatrix w{table.dim(0), table.dim(1) * 8 / bits, call.node.integer("block_size", 128), bits, table,
                  call[2],      call.optional(3)};
    // Versions of ONNX Runtime differ on whether a row's zero points are padded to a byte.
    if (w.block <= 0 || w.depth % w.block != 0 || (w.zeros.valid() && w.blocks() * bits % 8 != 0))
        unsupported("there is no native kernel for a row that ends inside a block, or its zero points inside a byte");
    w.scales = wideScales(call);
    w.check();
    Shape indices = call[1].values<int64_t>();
    for (int64_t& index : indices) index = checkedIndex(index, w.columns);
    Shape shape = call[1].shape();
    shape.push_back(w.depth);
    call.give(w.dequantize(indices).reshaped(shape).to(call[2].type()));
}

}  // namespace

Operators blockOperators() {
    return {
        {"com.microsoft.GatherBlockQuantized", gatherBlocks},
        {"com.microsoft.MatMulNBits", multiplyByBlocks},
    };
}

}  // namespace ql
