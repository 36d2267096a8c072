#pragma once

#include <functional>
#include <random>

#include "kernels/tensor.h"

namespace ql::testing {

/// Seeded tensors and sizes.
class Dice {
public:
    explicit Dice(uint64_t seed) : generator_(seed) {}

    int64_t between(int64_t least, int64_t greatest) {
        return std::uniform_int_distribution(least, greatest)(generator_);
    }
    bool flip() { return between(0, 1) == 1; }

    /// Unit normal floats; integers over their whole range.
    Tensor tensor(const Shape& shape, DType type = DType::Float32);

private:
    std::mt19937_64 generator_;
};

/// Empty if each value is within `absolute` + `relative` × its expected size; else where the first is not.
/// NaN equals NaN.
std::string mismatch(const Tensor& got, const Tensor& expected, double absolute, double relative = 0);

/// The message of the Error that `work` throws; empty if it throws none.
std::string errorOf(const std::function<void()>& work);

}  // namespace ql::testing

/// Fails with the text that `expression` gives, if it gives any.
#define VERIFY_EMPTY(expression)                    \
    do {                                            \
        const std::string problem = (expression);   \
        QVERIFY2(problem.empty(), problem.c_str()); \
    } while (false)

#define VERIFY_ERROR(statement, words)                                        \
    do {                                                                      \
        const std::string message = ql::testing::errorOf([&] { statement; }); \
        QVERIFY2(message.find(words) != std::string::npos, message.c_str());  \
    } while (false)
