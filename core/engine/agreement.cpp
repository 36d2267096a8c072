#include "core/engine/agreement.h"

#include <cstring>
#include <numeric>

#include "core/model/operators.h"
#include "kernels/device/checks.h"
#include "kernels/difference.h"

namespace ql {
namespace {

constexpr double kFloat32Decibels = 70;
constexpr double kTf32Decibels = 50;  // TF32 cuts the operands to 11 significant bits
/// An allowance in dB for cancellation: a sum that is rounded before its bias is added may be twice the result.
constexpr double kCancellation = 6;

bool quantizes(const Node& node) {
    return node.isAny({"QuantizeLinear", "DynamicQuantizeLinear"}) || node.op.starts_with("QLinear");
}

/// Whether a tiny change in the node's input can change its result by a whole step, as in rounding or comparing.
bool hasDiscontinuity(const Model& model, const Node& node) {
    const DType result = model.typeOf(node.output());
    return quantizes(node) || node.isAny({"Ceil", "Floor", "Mod", "Round", "Shrink", "Sign", "ThresholdedRelu"}) ||
           ((result == DType::Bool || isInteger(result)) && isFloat(model.typeOf(node.input(0))));
}

struct Errors {
    /// The magnitudes of the errors that are not 0. An error is infinite where only one side is NaN or infinite.
    std::vector<double> sizes;
    double signal = 0;
};

template <class T>
Errors errorsOf(const Tensor& expected, const Tensor& got) {
    const Tensor wideExpected = expected.to(kDTypeOf<T>);
    const Tensor wideGot = got.to(kDTypeOf<T>);
    const T* references = wideExpected.data<T>();
    const T* values = wideGot.data<T>();
    Errors errors;
    for (int64_t i = 0; i < expected.size(); ++i) {
        const double reference = references[i];
        const double value = values[i];
        if (std::isfinite(reference)) errors.signal += reference * reference;
        if (reference == value || (std::isnan(reference) && std::isnan(value))) continue;
        errors.sizes.push_back(std::isfinite(reference - value) ? std::abs(reference - value) : HUGE_VAL);
    }
    return errors;
}

}  // namespace

StepTolerance toleranceOf(const Model& model, const Step& step, const std::vector<Tensor>& inputs, bool allowsTf32) {
    const Node& subject = model[step.subject];
    const bool multiplies = std::ranges::any_of(step.nodes, [&](NodeId id) {
        return isConvOrMatMul(model[id]) || model[id].isAny({"Attention", "Einsum"}) ||
               model[id].op == "GroupQueryAttention" || model[id].op == "MatMulNBits";
    });
    StepTolerance tolerance{allowsTf32 && multiplies ? kTf32Decibels : kFloat32Decibels};
    const auto allowForType = [&](DType type) {
        if (isHalf(type))
            tolerance.leastDecibels = std::min(tolerance.leastDecibels, twoRoundingsDecibels(type) - kCancellation);
    };
    if (!inputs.empty()) allowForType(inputs[0].type());
    for (const NodeId id : step.nodes) {
        allowForType(model.typeOf(model[id].output()));
        if (!hasDiscontinuity(model, model[id])) continue;
        tolerance.isDiscontinuous = true;
        // If more nodes follow the discontinuous one within the step, they may magnify a difference of one level.
        tolerance.mostLevels = id == step.nodes.back() ? std::max(tolerance.mostLevels, 1.0) : HUGE_VAL;
    }
    // The mean of zero-centred values is mostly rounding error, so measure the error against the power of the input.
    if (subject.isAny({"GlobalAveragePool", "ReduceMean", "ReduceSum"})) {
        Difference terms;
        terms.add(inputs[0], inputs[0]);
        tolerance.leastPower = terms.signal / std::max(static_cast<double>(terms.count), 1.0);
    }
    return tolerance;
}

std::string disagreement(const Tensor& expected, const Tensor& got, const StepTolerance& tolerance) {
    if (got.type() != expected.type() || got.shape() != expected.shape())
        return formatted("is {} {}, not {} {}", got.type(), got.shape(), expected.type(), expected.shape());
    const Tensor fetched = got.on(nullptr).inLayout(expected.layout());
    if (expected.size() == 0 || std::memcmp(expected.data(), fetched.data(), expected.byteSize()) == 0) return "";
    if (!isFloat(expected.type()) && !(isNumeric(expected.type()) && tolerance.isDiscontinuous))
        return "has other values";

    Errors errors =
        fitsFloat32(expected.type()) ? errorsOf<float>(expected, fetched) : errorsOf<double>(expected, fetched);
    std::vector<double>& sizes = errors.sizes;
    if (sizes.empty()) return "";
    const int64_t allowedOutliers = tolerance.isDiscontinuous ? std::max<int64_t>(expected.size() / 100, 2) : 0;
    const double largest = std::ranges::max(sizes);
    if (!isFloat(expected.type())) {
        if (std::ssize(sizes) <= allowedOutliers && largest <= tolerance.mostLevels) return "";
        return formatted("differs in {} of {}, by up to {:.0f}", sizes.size(), countText(expected.size(), "value"),
                         largest);
    }
    if (std::isinf(largest)) return "has NaN or infinities in other places";
    const auto rest = sizes.begin() + std::min(allowedOutliers, std::ssize(sizes));
    std::ranges::nth_element(sizes, rest, std::greater());
    const double sqnr = Difference{std::max(errors.signal, tolerance.leastPower * static_cast<double>(expected.size())),
                                   std::inner_product(rest, sizes.end(), rest, 0.0)}
                            .sqnr();
    if (sqnr >= tolerance.leastDecibels) return "";
    return formatted("is only {:.1f} dB from the CPU's, where {:.0f} is expected", sqnr, tolerance.leastDecibels);
}

}  // namespace ql
