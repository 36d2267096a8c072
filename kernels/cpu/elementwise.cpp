#include "kernels/cpu/elementwise.h"

#include "kernels/cpu/quantized_sum.h"
#include "kernels/parallel.h"
#include "kernels/reference/cast.h"
#include "kernels/reference/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

using Ints = hn::RebindToSigned<Floats>;

template <class T>
void widen(const void* from, int64_t count, float* out) {
    forEachVector(count, [&](auto load, auto store) HWY_ATTR {
        const auto narrow = load(hn::Rebind<T, Floats>(), static_cast<const T*>(from));
        if constexpr (hwy::IsSpecialFloat<T>()) {
            store(hn::PromoteTo(kF, narrow), kF, out);
        } else {
            store(hn::ConvertTo(kF, hn::PromoteTo(Ints(), narrow)), kF, out);
        }
    });
}

template <class T>
void narrow(const float* from, int64_t count, void* out) {
    const hn::Rebind<T, Floats> tag;
    forEachVector(count, [&](auto load, auto store) HWY_ATTR {
        const Vec x = load(kF, from);
        if constexpr (hwy::IsSame<T, hwy::float16_t>()) {
            store(hn::DemoteTo(tag, x), tag, static_cast<T*>(out));
        } else if constexpr (hwy::IsSame<T, hwy::bfloat16_t>()) {
            store(hn::DemoteTo(tag, roundToBFloat16(x)), tag, static_cast<T*>(out));
        } else {
            store(hn::DemoteTo(tag, hn::ConvertInRangeTo(Ints(), x)), tag, static_cast<T*>(out));
        }
    });
}

}  // namespace

void loadBlock(const void* from, DType type, int64_t count, float* out) {
    switch (type) {
        case DType::Float16: return widen<hwy::float16_t>(from, count, out);
        case DType::BFloat16: return widen<hwy::bfloat16_t>(from, count, out);
        case DType::Int8: return widen<int8_t>(from, count, out);
        case DType::Bool:
        case DType::UInt8: return widen<uint8_t>(from, count, out);
        default: return reference::cast(from, type, out, DType::Float32, count);
    }
}

void storeBlock(const float* from, int64_t count, void* out, DType type) {
    switch (type) {
        case DType::Float32: return static_cast<void>(std::copy_n(from, count, static_cast<float*>(out)));
        case DType::Float16: return narrow<hwy::float16_t>(from, count, out);
        case DType::BFloat16: return narrow<hwy::bfloat16_t>(from, count, out);
        case DType::Int8: return narrow<int8_t>(from, count, out);
        case DType::Bool:
        case DType::UInt8: return narrow<uint8_t>(from, count, out);
        default: return reference::cast(from, DType::Float32, out, type, count);
    }
}

/// An operand that `isUniform` has one value throughout, which is kept in a register.
void computeBlock(const Instruction& step, const float* pa, const float* pb, const float* pc,
                  std::array<bool, 2> isUniform, int64_t count, float* out) {
    const auto map = [&]<class F>(F function) HWY_ATTR {
        const auto loop = [&](auto b, auto c) HWY_ATTR {
            forEachVector(count, [=](auto load, auto store) HWY_ATTR {
                if constexpr (std::is_invocable_v<F, Vec>) {
                    store(function(load(kF, pa)), kF, out);
                } else if constexpr (std::is_invocable_v<F, Vec, Vec>) {
                    store(function(load(kF, pa), b(load)), kF, out);
                } else {
                    store(function(load(kF, pa), b(load), c(load)), kF, out);
                }
            });
        };
        const auto once = [](const float* from) { return [value = *from](auto) HWY_ATTR { return splat(value); }; };
        const auto each = [](const float* from) { return [from](auto load) HWY_ATTR { return load(kF, from); }; };
        if constexpr (!std::is_invocable_v<F, Vec>)
            if (isUniform[0] && (isUniform[1] || std::is_invocable_v<F, Vec, Vec>)) return loop(once(pb), once(pc));
        loop(each(pb), each(pc));
    };
    const auto low = static_cast<float>(step.low);
    const auto high = static_cast<float>(step.high);
    // clang-format off
    switch (step.fn) {
        case Fn::Abs: return map([](Vec a) HWY_ATTR { return hn::Abs(a); });
        case Fn::Neg: return map([](Vec a) HWY_ATTR { return hn::Neg(a); });
        case Fn::Sqrt: return map([](Vec a) HWY_ATTR { return hn::Sqrt(a); });
        case Fn::Round: return map([](Vec a) HWY_ATTR { return hn::Round(a); });
        case Fn::Exp: return map([](Vec a) HWY_ATTR { return exponential(a); });
        case Fn::Erf: return map([](Vec a) HWY_ATTR { return errorFunction(a); });
        case Fn::Sigmoid: return map([](Vec a) HWY_ATTR { return sigmoid(a); });
        case Fn::Tanh: return map([](Vec a) HWY_ATTR { return hyperbolicTangent(a); });
        case Fn::RoundToFloat16: return map([](Vec a) HWY_ATTR { return roundToFloat16(a); });
        case Fn::RoundToBFloat16: return map([](Vec a) HWY_ATTR { return roundToBFloat16(a); });
        case Fn::IsNan: return map([](Vec a) HWY_ATTR { return hn::IfThenElseZero(hn::IsNaN(a), splat(1)); });
        case Fn::Add: return map([](Vec a, Vec b) HWY_ATTR { return hn::Add(a, b); });
        case Fn::Sub: return map([](Vec a, Vec b) HWY_ATTR { return hn::Sub(a, b); });
        case Fn::Mul: return map([](Vec a, Vec b) HWY_ATTR { return hn::Mul(a, b); });
        case Fn::Div: return map([](Vec a, Vec b) HWY_ATTR { return hn::Div(a, b); });
        case Fn::Max:
            return map([](Vec a, Vec b) HWY_ATTR { return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(b)), b, a); });
        case Fn::Min:
            return map([](Vec a, Vec b) HWY_ATTR { return hn::IfThenElse(hn::Or(hn::Lt(b, a), hn::IsNaN(b)), b, a); });
        case Fn::Equal: return map([](Vec a, Vec b) HWY_ATTR { return hn::IfThenElseZero(hn::Eq(a, b), splat(1)); });
        case Fn::Less: return map([](Vec a, Vec b) HWY_ATTR { return hn::IfThenElseZero(hn::Lt(a, b), splat(1)); });
        case Fn::LessEqual:
            return map([](Vec a, Vec b) HWY_ATTR { return hn::IfThenElseZero(hn::Le(a, b), splat(1)); });
        case Fn::Where:
            return map([](Vec a, Vec b, Vec c) HWY_ATTR { return hn::IfThenElse(hn::Eq(a, splat(0)), c, b); });
        case Fn::Clip: return map([](Vec a, Vec b, Vec c) HWY_ATTR { return clip(a, b, c); });
        case Fn::Dequantize: return map([](Vec a, Vec b, Vec c) HWY_ATTR { return hn::Mul(hn::Sub(a, c), b); });
        case Fn::Quantize:
            return map([=](Vec a, Vec b, Vec c) HWY_ATTR {
                const Vec level = hn::Add(hn::Round(hn::Div(a, b)), c);
                return hn::Min(hn::IfThenElse(hn::Gt(level, splat(low)), level, splat(low)), splat(high));
            });
        default:
            for (int64_t i = 0; i < count; ++i)
                out[i] = static_cast<float>(reference::compute(step, pa[i], pb[i], pc[i]));
    }
    // clang-format on
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {
namespace {

HWY_EXPORT(loadBlock);
HWY_EXPORT(storeBlock);
HWY_EXPORT(computeBlock);

struct Source {
    Tensor tensor;  // float32, unless the walk is contiguous
    StridedWalk walk;

    /// Whether every block of this length reads the same values.
    bool repeatsEvery(int64_t block) const {
        return walk.uniform() || (walk.sizes.size() == 2 && walk.strides[0] == 0 && block % walk.sizes[1] == 0);
    }

    const float* read(int64_t first, int64_t count, float* scratch) const {
        if (!walk.contiguous()) {
            walk.gather(tensor.data<float>(), first, count, scratch);
        } else if (tensor.type() == DType::Float32) {
            return tensor.data<float>() + first;
        } else {
            HWY_DYNAMIC_DISPATCH(loadBlock)(tensor.data() + first * elementSize(tensor.type()), tensor.type(), count,
                                            scratch);
        }
        return scratch;
    }
};

/// Short enough that a dozen registers stay in L1, and whole rows where a per-channel vector repeats along them.
int64_t blockLength(const std::vector<Source>& sources, int64_t total) {
    constexpr int64_t kBlock = 768;
    for (const Source& source : sources) {
        const int64_t row = source.walk.sizes.back();
        if (source.walk.sizes.size() == 2 && source.walk.strides[0] == 0 && row <= 4 * kBlock)
            return std::min(total, std::max<int64_t>(kBlock / row, 1) * row);
    }
    return std::min(total, kBlock);
}

void runBlocks(const Program& program, const std::vector<Source>& sources, const Tensor& result, int64_t block,
               int64_t begin, int64_t end) {
    const std::vector<Instruction>& code = program.code();
    const int64_t pitch = ceilDiv(block, 16) * 16;
    const Tensor scratch(DType::Float32, {std::ssize(code), pitch});
    std::vector<const float*> values(code.size());
    float* direct = result.type() == DType::Float32 ? result.data<float>() : nullptr;
    const auto isUniform = [&](const Instruction& step) {
        return step.fn == Fn::Constant || (step.fn == Fn::Load && sources[step.operands[0]].walk.uniform());
    };
    for (int64_t first = begin; first < end; first += block) {
        const int64_t count = std::min(block, end - first);
        for (int64_t i = 0; i < std::ssize(code); ++i) {
            const auto [a, b, c] = code[i].operands;
            float* out = scratch.data<float>() + i * pitch;
            if (code[i].fn == Fn::Load) {
                if (first == begin || !sources[a].repeatsEvery(block)) values[i] = sources[a].read(first, count, out);
                continue;
            }
            if (code[i].fn != Fn::Constant) {
                if (direct != nullptr && i + 1 == code.size()) out = direct + first;
                HWY_DYNAMIC_DISPATCH(computeBlock)(code[i], values[a], values[b], values[c],
                                                   {isUniform(code[b]), isUniform(code[c])}, count, out);
            } else if (first == begin) {
                std::fill_n(out, count, static_cast<float>(code[i].low));
            }
            values[i] = out;
        }
        void* destination = result.data() + first * elementSize(result.type());
        if (values.back() != destination)
            HWY_DYNAMIC_DISPATCH(storeBlock)(values.back(), count, destination, result.type());
    }
}

}  // namespace

Tensor evaluate(const Program& program, DType type) {
    Tensor result = program.allocateResult(type);
    if (result.size() == 0 || computeQuantizedSum(program, result)) return result;
    std::vector<Source> sources;
    sources.reserve(program.inputs().size());
    for (const Tensor& input : program.inputs()) {
        StridedWalk walk = walkAlong(input, result);
        sources.push_back({walk.contiguous() ? input : input.to(DType::Float32), std::move(walk)});
    }
    const int64_t block = blockLength(sources, result.size());
    parallelFor(ceilDiv(result.size(), block), grainFor(block), [&](int64_t first, int64_t last) {
        runBlocks(program, sources, result, block, first * block, std::min(last * block, result.size()));
    });
    return result;
}

}  // namespace ql::cpu
#endif
