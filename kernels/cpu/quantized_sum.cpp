#include "kernels/cpu/quantized_sum.h"

#include <cmath>
#include <optional>

#include "kernels/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized_sum.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void sumAs(const QuantizedSum sum, int64_t first, int64_t last) {
    const auto lanes = static_cast<int64_t>(hn::Lanes(kF));
    const hn::Rebind<T, hn::ScalableTag<int16_t>> bytes;
    const auto real = [](const QuantizedSum::Term& term, const char* from) HWY_ATTR {
        const auto levels = hn::LoadU(hn::Rebind<T, Floats>(), reinterpret_cast<const T*>(from));
        const Vec wide = hn::ConvertTo(kF, hn::PromoteTo(hn::RebindToSigned<Floats>(), levels));
        return hn::Mul(hn::Sub(wide, splat(term.zero)), splat(term.scale));
    };
    const auto steps = [&](const char* a, const char* b) HWY_ATTR {
        const Vec ratio = hn::Div(hn::Add(real(sum.a, a), real(sum.b, b)), splat(sum.result.scale));
        return hn::Min(hn::Max(ratio, splat(sum.low)), splat(sum.high));
    };
    const auto levels = [&](const char* a, const char* b) HWY_ATTR {
        return roundToBytes(bytes, steps(a, b), steps(a + lanes, b + lanes), static_cast<int>(sum.result.zero));
    };
    T* const out = reinterpret_cast<T*>(sum.result.bytes);
    for (; first + 2 * lanes <= last; first += 2 * lanes)
        hn::StoreU(levels(sum.a.bytes + first, sum.b.bytes + first), bytes, out + first);
    std::array<char, hn::MaxLanes(bytes)> a{}, b{};
    std::copy(sum.a.bytes + first, sum.a.bytes + last, a.begin());
    std::copy(sum.b.bytes + first, sum.b.bytes + last, b.begin());
    hn::StoreN(levels(a.data(), b.data()), bytes, out + first, last - first);
}

}  // namespace

void sumRange(const QuantizedSum& sum, DType type, int64_t first, int64_t last) {
    (type == DType::Int8 ? sumAs<int8_t> : sumAs<uint8_t>)(sum, first, last);
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {
namespace {

HWY_EXPORT(sumRange);

/// The instruction's one value, or NaN if it may have several.
float uniformValue(const Program& program, int index) {
    const Instruction& step = program.code()[index];
    if (step.fn == Fn::Constant) return static_cast<float>(step.low);
    const bool isSingle = step.fn == Fn::Load && program.inputs()[step.operands[0]].size() == 1;
    return isSingle ? program.inputs()[step.operands[0]].item<float>() : NAN;
}

/// The parameters of a Q or DQ, unless they could lead to a NaN, or its zero point is no byte.
std::optional<QuantizedSum::Term> parametersOf(const Program& program, const Instruction& step, const Tensor& levels) {
    const float scale = uniformValue(program, step.operands[1]);
    const float zero = uniformValue(program, step.operands[2]);
    const bool isUsual = scale > 0 && scale < 1e30F && std::abs(zero) <= 255 && zero == std::round(zero);
    return isUsual ? std::optional(QuantizedSum::Term{levels.data(), scale, zero}) : std::nullopt;
}

/// A DQ of a whole input that has the result's type and order.
std::optional<QuantizedSum::Term> termAt(const Program& program, int index, const Tensor& result) {
    const Instruction& step = program.code()[index];
    const Instruction& source = program.code()[step.operands[0]];
    if (step.fn != Fn::Dequantize || source.fn != Fn::Load) return std::nullopt;
    const Tensor& input = program.inputs()[source.operands[0]];
    if (input.type() != result.type() || input.shape() != result.shape() || input.layout() != result.layout())
        return std::nullopt;
    return parametersOf(program, step, input);
}

}  // namespace

bool computeQuantizedSum(const Program& program, const Tensor& result) {
    const std::vector<Instruction>& code = program.code();
    const Instruction& last = code.back();
    if (last.fn != Fn::Quantize || !isByte(result.type())) return false;
    const Instruction& before = code[last.operands[0]];
    const bool hasRelu = before.fn == Fn::Max && uniformValue(program, before.operands[1]) == 0;
    const Instruction& add = hasRelu ? code[before.operands[0]] : before;
    if (add.fn != Fn::Add) return false;
    const auto a = termAt(program, add.operands[0], result);
    const auto b = termAt(program, add.operands[1], result);
    const auto out = parametersOf(program, last, result);
    if (!a || !b || !out) return false;
    const float low = static_cast<float>(last.low) - out->zero;
    const QuantizedSum sum{*a, *b, *out, hasRelu ? std::max(low, 0.0F) : low,
                           static_cast<float>(last.high) - out->zero};
    parallelFor(result.size(), 2 * grainFor(0),
                [&](int64_t first, int64_t end) { HWY_DYNAMIC_DISPATCH(sumRange)(sum, result.type(), first, end); });
    return true;
}

}  // namespace ql::cpu
#endif
