#pragma once

#include "kernels/device/element.h"

namespace ql::device {

/// Rounds the rows of a block by GPTQ, from the last to the first; see kernels/gptq.h. A thread takes a column. All
/// matrices but `lower` have `count` columns.
struct GptqTask {
    int64_t count;
    const float* lower;      // [depth, depth]
    const int32_t* indices;  // SortedFactor::order
    const int32_t* places;   // its inverse
    const float* pull;       // what the errors of the rows from `last` on add to each row of the block; null for none
    const float* x;          // the weights
    const float* scale;
    const float* zeros;  // optional
    float* errors;       // in the factor's order
    float* result;       // the levels
    uint32_t depth, first, last;
    uint32_t block;  // so many rows share a scale
    float least, greatest;
    float pairLimit;  // 0 for none

    QL_ANYWHERE void operator()(uint32_t column) const {
        const auto at = [&](int64_t row) { return row * count + column; };
        for (int64_t j = last; j-- > first;) {
            const int64_t k = indices[j];
            float sum = pull != nullptr ? pull[at(j - first)] : 0;
            for (int64_t i = last; --i > j;) sum += lower[i * depth + j] * errors[at(i)];
            const float weight = x[at(k)];
            const float step = scale[at(k / block)];
            const float zero = zeros != nullptr ? zeros[at(k / block)] : 0;
            float level = rintf((weight + sum / lower[j * depth + j]) / step);
            if (const int64_t other = k ^ 1; pairLimit > 0 && other < depth && places[other] > j)
                level = greater(lesser(level, pairLimit - result[at(other)]), -pairLimit - result[at(other)]);
            level = weight == 0 ? 0 : greater(lesser(level, greatest - zero), least - zero);
            errors[at(j)] = weight - level * step;
            result[at(k)] = level;
        }
    }
};

}  // namespace ql::device
