#include "tests/support/tensors.h"

#include <cmath>

#include "kernels/expression.h"

namespace ql::testing {

Tensor Dice::tensor(const Shape& shape, DType type) {
    const Tensor values(DType::Float64, shape);
    const auto [least, greatest] = isInteger(type) ? integerLimits(type) : std::pair(0.0, 0.0);
    std::normal_distribution<double> normal;
    for (double& value : values.span<double>())
        value = isInteger(type)
                    ? static_cast<double>(between(static_cast<int64_t>(least), static_cast<int64_t>(greatest)))
                    : normal(generator_);
    return values.to(type);
}

std::string mismatch(const Tensor& got, const Tensor& expected, double absolute, double relative) {
    if (got.type() != expected.type() || got.shape() != expected.shape())
        return formatted("{} {}, not {} {}", got.type(), got.shape(), expected.type(), expected.shape());
    if (got.type() == DType::String)
        return std::ranges::equal(got.span<std::string>(), expected.span<std::string>()) ? "" : "the strings differ";
    if (got.type() == DType::Float8E5M2) {  // the upper byte of a float16, and so with several NaNs
        const auto widened = [](const Tensor& bytes) {
            return compute(Fn::Mul, bytes.reinterpreted(DType::UInt8).to(DType::UInt16), Tensor::scalar<int32_t>(256))
                .reinterpreted(DType::Float16);
        };
        return mismatch(widened(got), widened(expected), 0);
    }
    if (!isNumeric(got.type()))
        return std::equal(got.data(), got.data() + got.byteSize(), expected.data()) ? "" : "the bytes differ";
    const std::vector<double> values = got.values<double>();
    const std::vector<double> wanted = expected.values<double>();
    for (size_t i = 0; i < values.size(); ++i) {
        const bool isClose =
            std::isfinite(wanted[i]) && std::abs(values[i] - wanted[i]) <= absolute + relative * std::abs(wanted[i]);
        if (!isClose && values[i] != wanted[i] && !(std::isnan(values[i]) && std::isnan(wanted[i])))
            return formatted("element {} of {} is {}, not {}", i, got.shape(), values[i], wanted[i]);
    }
    return "";
}

std::string errorOf(const std::function<void()>& work) {
    try {
        work();
        return "";
    } catch (const Error& error) {
        return error.what();
    }
}

}  // namespace ql::testing
