#include "kernels/cpu/onednn.h"

#include <array>
#include <cfloat>
#include <oneapi/dnnl/dnnl.hpp>
#include <utility>

#include "kernels/buffer_pool.h"
#include "kernels/cpu/onednn_threads.h"
#include "kernels/statistics.h"

namespace ql::cpu::onednn {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

bool hasIsa(dnnl::cpu_isa isa) {
    const auto bits = static_cast<unsigned>(isa);  // an ISA's bits include those of the ones that it extends
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

Type typeOf(DType type) {
    switch (type) {
        case DType::BFloat16: return Type::bf16;
        case DType::Int8: return Type::s8;
        case DType::UInt8: return Type::u8;
        default: return Type::f32;
    }
}

/// Without native instructions, 16-bit operands are widened. Their products are exact in float32 either way.
DType operandType(DType type) {
    return isByte(type) || (type == DType::BFloat16 && hasIsa(dnnl::cpu_isa::avx512_core_bf16)) ? type : DType::Float32;
}

Desc channelsLast(const Shape& shape, DType type) {
    return {shape, typeOf(type), std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}[shape.size() - 3]};
}

Desc plain(const Shape& shape, DType type) { return {shape, typeOf(type), plainStrides(shape)}; }

Shape gaps(Shape dilations) {
    for (int64_t& dilation : dilations) --dilation;
    return dilations;
}

bool isOptimised(const dnnl::primitive_desc& desc) {
    return desc.get(true) != nullptr && std::string_view(desc.impl_info_str()).find("ref") == std::string_view::npos;
}

dnnl::memory memoryOf(const Desc& desc, const void* data) { return {desc, engine(), const_cast<void*>(data)}; }

bool hasWeightZero(const Operands& operands) { return operands.wZero.size() == 1; }

dnnl::primitive_attr attributesFor(const Operands& operands, int channelMask) {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    dnnl::post_ops after;
    if (operands.residual.valid()) after.append_sum();
    if (operands.low == 0 && operands.high == HUGE_VALF) {
        after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    } else if (operands.clips()) {
        after.append_eltwise(dnnl::algorithm::eltwise_clip, std::min(operands.low, operands.high), operands.high);
    }
    attributes.set_post_ops(after);
    if (operands.scales.valid()) attributes.set_scales_mask(DNNL_ARG_WEIGHTS, channelMask);
    if (operands.xZero != 0) attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    if (hasWeightZero(operands)) attributes.set_zero_points_mask(DNNL_ARG_WEIGHTS, 0);
    if (isByte(operands.result)) attributes.set_scales_mask(DNNL_ARG_DST, 0);
    if (operands.resultZero != 0) attributes.set_zero_points_mask(DNNL_ARG_DST, 0);
    return attributes;
}

/// Not by its blob, whose padding bytes differ between equal descriptors; only an opaque format has nothing else.
std::string describe(Desc desc) {
    if (desc.get_format_kind() == dnnl::memory::format_kind::blocked)
        return formatted("{}{}{}{}{}{} ", static_cast<int>(desc.get_data_type()), desc.get_dims(), desc.get_strides(),
                         desc.get_inner_blks(), desc.get_inner_idxs(), desc.get_size());
    const std::vector<uint8_t> blob = desc.get_blob();
    return {blob.begin(), blob.end()};
}

/// A convolution or matrix product, with its packed weights.
class Primitive {
public:
    Primitive(const dnnl::primitive_desc& desc, Desc weights, Shape result, Layout layout)
        : desc_(desc), primitive_(desc), given_(std::move(weights)), result_(std::move(result)), layout_(layout) {}

    Tensor operator()(Operands& operands) {
        const Tensor x = operands.x.to(operandType(operands.x.type())).inLayout(layout_);
        const Tensor w = packed_.valid() ? packed_ : pack(operands);
        if (operands.packer) packed_ = w;
        const Tensor bias = operands.bias.to(DType::Float32);
        Tensor result = takeResult(operands);
        const auto scratch = allocateBuffer(desc_.scratchpad_desc().get_size());
        bind(DNNL_ARG_SRC, x.data(), [&] { return desc_.src_desc(); });
        bind(DNNL_ARG_WEIGHTS, w.data(), [&] { return desc_.weights_desc(); });
        bind(DNNL_ARG_DST, result.data(), [&] { return desc_.dst_desc(); });
        bind(DNNL_ARG_SCRATCHPAD, scratch.get(), [&] { return desc_.scratchpad_desc(); });
        if (bias.valid()) bind(DNNL_ARG_BIAS, bias.data(), [&] { return desc_.weights_desc(1); });
        if (operands.scales.valid())
            bindVector(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, operands.scales.data(), Type::f32,
                       operands.scales.size());
        if (operands.xZero != 0) bindVector(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, &operands.xZero, Type::s32);
        if (hasWeightZero(operands))
            bindVector(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_WEIGHTS, operands.wZero.data(), Type::s32);
        if (isByte(operands.result)) bindVector(DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST, &operands.resultScale, Type::f32);
        if (operands.resultZero != 0)
            bindVector(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_DST, &operands.resultZero, Type::s32);
        execute(primitive_, arguments_);
        return result;
    }

private:
    template <class MakeDesc>
    void bind(int argument, const void* data, const MakeDesc& makeDesc) {
        if (const auto found = arguments_.find(argument); found != arguments_.end()) {
            found->second.set_data_handle(const_cast<void*>(data));
        } else {
            arguments_.emplace(argument, memoryOf(makeDesc(), data));
        }
    }

    void bindVector(int argument, const void* data, Type type, int64_t length = 1) {
        bind(argument, data, [&] { return Desc({length}, type, Tag::a); });
    }

    /// oneDNN adds to what the result's buffer already holds.
    Tensor takeResult(Operands& operands) const {
        if (!operands.residual.valid()) return {operands.result, result_, layout_};
        const Tensor residual = std::exchange(operands.residual, {}).inLayout(layout_);
        return residual.mayBeOverwritten() ? residual : residual.clone();
    }

    Tensor pack(const Operands& operands) const {
        const Desc wanted = desc_.weights_desc();
        const auto reorder = [&] {
            Tensor w = operands.w.plain().to(operandType(operands.w.type()));
            if (wanted == given_) return w;
            Tensor packed(DType::UInt8, {static_cast<int64_t>(wanted.get_size())});
            const dnnl::memory from = memoryOf(given_, w.data());
            const dnnl::memory to = memoryOf(wanted, packed.data());
            execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
            return packed;
        };
        if (!operands.packer) return reorder();
        // Integer weights are followed by sums that depend on the input's sign and zero point.
        const std::string layout = formatted("onednn {}{}{}{}", describe(given_), describe(wanted), operands.x.type(),
                                             operands.xZero != 0 ? " shifted" : "");
        return operands.packer(layout, reorder);
    }

    dnnl::primitive_desc desc_;
    dnnl::primitive primitive_;
    Desc given_;
    Shape result_;
    Layout layout_;
    Tensor packed_;
    Arguments arguments_;
};

/// ONNX's weights as [groups, outputs, inputs, kernel...], without the first axis for one group.
Desc convWeights(const ConvShape& shape, DType type) {
    Shape sizes{shape.groups, shape.outChannels / shape.groups, shape.inChannels / shape.groups};
    for (const int64_t size : shape.window.kernel) sizes.push_back(size);
    if (shape.transposed) std::swap(sizes[1], sizes[2]);
    Shape strides = plainStrides(sizes);
    if (shape.transposed) {
        std::swap(sizes[1], sizes[2]);
        std::swap(strides[1], strides[2]);
    }
    const int skipped = shape.groups == 1 ? 1 : 0;
    return {Shape(sizes.begin() + skipped, sizes.end()), typeOf(type), Shape(strides.begin() + skipped, strides.end())};
}

}  // namespace

bool hasAvx2() { return hasIsa(dnnl::cpu_isa::avx2); }

bool hasOnlyAvx2() { return hasAvx2() && !hasIsa(dnnl::cpu_isa::avx512_core); }

bool hasVnni() { return hasIsa(dnnl::cpu_isa::avx512_core_vnni) || hasIsa(dnnl::cpu_isa::avx2_vnni); }

bool hasVnniWithoutAmx() { return hasIsa(dnnl::cpu_isa::avx512_core_vnni) && !hasIsa(dnnl::cpu_isa::avx512_core_amx); }

NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands) {
    const Window& window = shape.window;
    if (window.rank() > 3) return {};
    const Desc x = channelsLast(operands.x.shape(), operandType(operands.x.type()));
    const Desc given = convWeights(shape, operandType(operands.w.type()));
    const Desc w(given.get_dims(), given.get_data_type(), Tag::any);
    const Desc bias = operands.bias.valid() ? plain({shape.outChannels}, DType::Float32) : Desc();
    const Desc y = channelsLast(shape.resultShape(), operands.result);
    const dnnl::primitive_attr attributes = attributesFor(operands, shape.groups == 1 ? 1 : 3);
    dnnl::primitive_desc desc;
    if (shape.transposed) {
        desc = dnnl::deconvolution_forward::primitive_desc(engine(), kInference, dnnl::algorithm::deconvolution_direct,
                                                           x, w, bias, y, window.strides, gaps(window.dilations),
                                                           window.padBegin, window.padEnd, attributes, true);
    } else {
        desc = dnnl::convolution_forward::primitive_desc(engine(), kInference, dnnl::algorithm::convolution_direct, x,
                                                         w, bias, y, window.strides, gaps(window.dilations),
                                                         window.padBegin, window.padEnd, attributes, true);
    }
    if (!isOptimised(desc)) return {};
    return {Primitive(desc, given, shape.resultShape(), Layout::ChannelsLast),
            formatted("onednn {}", desc.impl_info_str())};
}

NamedProduct makeMatMul(const MatMulShape& shape, const Operands& operands) {
    Shape xSizes = operands.x.shape();
    Shape wSizes = operands.w.shape();
    Shape ySizes = shape.resultShape();
    if (wSizes.size() == 2) {  // one matrix for the whole batch: the batch is just more rows
        xSizes = {operands.x.size() / shape.depth, shape.depth};
        ySizes = {xSizes[0], shape.columns};
    }
    const size_t rank = ySizes.size();
    if (rank > DNNL_MAX_NDIMS) return {};
    for (Shape* sizes : {&xSizes, &wSizes}) sizes->insert(sizes->begin(), rank - sizes->size(), 1);
    Shape wStrides = plainStrides(wSizes);
    if (shape.transposed) {
        std::swap(wSizes[rank - 2], wSizes[rank - 1]);
        std::swap(wStrides[rank - 2], wStrides[rank - 1]);
    }
    const Desc given(wSizes, typeOf(operandType(operands.w.type())), wStrides);
    Shape biasSizes(rank, 1);
    biasSizes.back() = shape.columns;
    // With AMX, the kernel that reads plain integer weights gets some columns wrong.
    const bool mustPack = isByte(operands.w.type()) && !shape.transposed && hasIsa(dnnl::cpu_isa::avx512_core_amx);
    const dnnl::matmul::primitive_desc desc(
        engine(), plain(xSizes, operandType(operands.x.type())),
        mustPack || (operands.packer && rank == 2) ? Desc(wSizes, given.get_data_type(), Tag::any) : given,
        operands.bias.valid() ? plain(biasSizes, DType::Float32) : Desc(), plain(ySizes, operands.result),
        attributesFor(operands, 1 << (rank - 1)), true);
    if (!isOptimised(desc) || (mustPack && desc.weights_desc().get_inner_nblks() == 0)) return {};
    return {Primitive(desc, given, shape.resultShape(), Layout::Plain), formatted("onednn {}", desc.impl_info_str())};
}

Tensor pool(const Pooling& pooling, const Tensor& x) {
    const Window& window = pooling.window;
    const bool typeSuits = x.type() == DType::Float32 || (isByte(x.type()) && pooling.kind == PoolKind::Max);
    if (!typeSuits || x.size() == 0 || window.rank() > 3 || pooling.kind == PoolKind::Norm) return {};
    Shape padEnd = window.padEnd;
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        const int64_t reach = window.coordinate(axis, window.output[axis] - 1, window.kernel[axis] - 1) + 1;
        padEnd[axis] = std::max(padEnd[axis], reach - window.input[axis]);
    }
    if (pooling.kind == PoolKind::AveragePadded && padEnd != window.padEnd) return {};
    const auto algorithm = pooling.kind == PoolKind::Max       ? dnnl::algorithm::pooling_max
                           : pooling.kind == PoolKind::Average ? dnnl::algorithm::pooling_avg_exclude_padding
                                                               : dnnl::algorithm::pooling_avg_include_padding;
    Tensor result(x.type(), window.resultShape(x.dim(0), x.dim(1)), Layout::ChannelsLast);
    const dnnl::pooling_forward::primitive_desc desc(
        engine(), kInference, algorithm, channelsLast(x.shape(), x.type()), channelsLast(result.shape(), x.type()),
        window.strides, window.kernel, gaps(window.dilations), window.padBegin, padEnd, {}, true);
    if (!isOptimised(desc)) return {};
    const Tensor input = x.inLayout(Layout::ChannelsLast);
    execute(dnnl::pooling_forward(desc), {{DNNL_ARG_SRC, memoryOf(desc.src_desc(), input.data())},
                                          {DNNL_ARG_DST, memoryOf(desc.dst_desc(), result.data())}});
    // oneDNN gives the lowest finite value for a window of only -inf or NaN.
    const bool isDoubtful =
        pooling.kind == PoolKind::Max && x.type() == DType::Float32 && finiteRange(result).first == -FLT_MAX;
    return isDoubtful ? Tensor() : result;
}

}  // namespace ql::cpu::onednn
