// Kernels in which a team of threads shares each piece of work: `task(piece, team)` for piece in [0, task.count).
//
// A team has `lane` and `size`. Every lane must reach each call of `combine(value, function)`, which gives all of them
// the result over the team. On a GPU a team is a warp; for HistogramTask it is a block, which has `wait()` and
// `window`.
#pragma once

#include "kernels/device/tasks.h"

namespace ql::device {

struct Plus {
    template <class T>
    QL_ANYWHERE T operator()(T a, T b) const {
        return a + b;
    }
};

struct Greatest {
    QL_ANYWHERE float operator()(float a, float b) const { return fmaxf(a, b); }
};

struct ReduceRowsTask {
    int64_t count;
    Fold fold;
    float divisor;
    float* result;

    template <class Team>
    QL_ANYWHERE void operator()(uint32_t row, Team& team) const {
        const float total = team.combine(fold.over(row, team.lane, team.size), fold);
        if (team.lane == 0) result[row] = total / divisor;
    }
};

/// What attention does to its scores before the softmax. Each step rounds to the type of the result.
struct ScoreSteps {
    Fn scaling;  // Mul or Div; Constant for neither
    float factor;
    const void* mask;  // optional; of the result's type
    Walk maskRows;
    int32_t maskStride;  // along a row
};

struct SoftmaxTask {
    int64_t count;
    const void* x;
    void* result;
    DType xType, type;
    uint32_t length, pitch;  // of a row; the result has zeros from its length on
    bool logarithm, zeroesNan, isWide;
    ScoreSteps steps;

    template <class Team>
    QL_ANYWHERE void operator()(uint32_t row, Team& team) const {
        isWide ? run<kWideLanes>(row, team) : run<1>(row, team);
    }

    template <int N>
    QL_ANYWHERE Lanes<N> read(int64_t start, int64_t maskStart, uint32_t column) const {
        Lanes<N> values = loadLanes<N>(x, xType, start + column);
        forLanes<N>([&](int k) {
            float value = roundTo(type, values.at[k]);
            if (steps.scaling != Fn::Constant)
                value = roundTo(type, steps.scaling == Fn::Div ? value / steps.factor : value * steps.factor);
            if (steps.mask != nullptr && column + k < length)
                value =
                    roundTo(type, value + load(steps.mask, type, maskStart + int64_t{steps.maskStride} * (column + k)));
            values.at[k] = column + k < length ? value : -HUGE_VALF;
        });
        return values;
    }

    /// A lane keeps its first values, so a short row is read only once.
    template <int N, class Team>
    QL_ANYWHERE void run(uint32_t row, Team& team) const {
        const int64_t start = int64_t{row} * pitch;
        const int64_t maskStart = steps.mask != nullptr ? steps.maskRows.offset(row) : 0;
        const uint32_t own = team.lane * N;
        const Lanes<N> kept = own < pitch ? read<N>(start, maskStart, own) : splat<N>(0);
        const auto forEachGroup = [&](const auto& visit) {
            for (uint32_t column = own; column < pitch; column += team.size * N)
                visit(column, column == own ? kept : read<N>(start, maskStart, column));
        };
        float top = -HUGE_VALF;
        forEachGroup([&](uint32_t, Lanes<N> values) { forLanes<N>([&](int k) { top = fmaxf(top, values.at[k]); }); });
        top = team.combine(top, Greatest());
        float total = 0;
        forEachGroup(
            [&](uint32_t, Lanes<N> values) { forLanes<N>([&](int k) { total += expf(values.at[k] - top); }); });
        total = team.combine(total, Plus());
        const float factor = logarithm ? logf(total) : 1 / total;
        forEachGroup([&](uint32_t column, Lanes<N> values) {
            forLanes<N>([&](int k) {
                const float share = logarithm ? values.at[k] - top - factor : expf(values.at[k] - top) * factor;
                values.at[k] = column + k >= length || (zeroesNan && isNan(share)) ? 0 : share;
            });
            storeLanes(result, type, start + column, values);
        });
    }
};

struct NormalizeTask {
    int64_t count;
    const void* x;
    void* result;
    DType type, scaleType;
    uint32_t length;
    float epsilon;
    const void* scale;  // optional, like the bias, which has its type
    const void* bias;
    bool centres, isWide;

    template <class Team>
    QL_ANYWHERE void operator()(uint32_t row, Team& team) const {
        isWide ? run<kWideLanes>(int64_t{row} * length, team) : run<1>(int64_t{row} * length, team);
    }

    template <int N, class Team, class Term>
    QL_ANYWHERE float meanOf(int64_t start, Team& team, const Term& term) const {
        CompensatedSum sum;
        for (uint32_t column = team.lane * N; column < length; column += team.size * N) {
            const Lanes<N> values = loadLanes<N>(x, type, start + column);
            float part = 0;
            forLanes<N>([&](int k) { part += term(values.at[k]); });
            sum.add(part);
        }
        return team.combine(sum.total, Plus()) / static_cast<float>(length);
    }

    template <int N, class Team>
    QL_ANYWHERE void run(int64_t start, Team& team) const {
        const float mean = centres ? meanOf<N>(start, team, [](float value) { return value; }) : 0;
        const float variance = meanOf<N>(start, team, [&](float value) { return (value - mean) * (value - mean); });
        const float factor = 1 / sqrtf(variance + epsilon);
        for (uint32_t column = team.lane * N; column < length; column += team.size * N) {
            Lanes<N> values = loadLanes<N>(x, type, start + column);
            const Lanes<N> scales = scale != nullptr ? loadLanes<N>(scale, scaleType, column) : splat<N>(1);
            const Lanes<N> biases = bias != nullptr ? loadLanes<N>(bias, scaleType, column) : splat<N>(0);
            forLanes<N>([&](int k) { values.at[k] = (values.at[k] - mean) * factor * scales.at[k] + biases.at[k]; });
            storeLanes(result, type, start + column, values);
        }
    }
};

template <class T>
constexpr bool kIsByTeam = !std::is_invocable_v<T, uint32_t>;

}  // namespace ql::device
