// Kernels in which a team of threads shares each piece of work: `task(piece, team)` for piece in [0, task.count).
//
// A team has `lane` and `size`. Every lane must reach each call of `combine(value, function)`, which gives all of them
// the result over the team. On a GPU a team is a warp; for HistogramTask it is a block, which has `wait()` and
// `window`.
#pragma once

#include "kernels/device/atomics.h"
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

/// Starts zeroed.
struct Tally {
    double sum, squares;  // around `HistogramTask::centre`
    uint32_t zeros, nans, infs;
    uint32_t greatest, negatedLeast;  // as orderedBits
    uint32_t invertedSmallest;        // ~ of the bits of the least non-zero magnitude
    float centre;
};

/// Counts values by their leading bits. All the bins do not fit in a block's shared memory, so it counts there only a
/// window of the usual exponents, and the rest straight in global memory.
struct HistogramTask {
    static constexpr uint32_t kShift = 15;
    static constexpr uint32_t kBinsOfOneSign = 1U << 16;
    static constexpr uint32_t kWindowStart = (127 - 13) << 8;  // from 2^-13
    static constexpr uint32_t kWindowOfOneSign = 20 << 8;      // to 2^7
    static constexpr uint32_t kWindow = 2 * kWindowOfOneSign;

    int64_t count;  // teams
    const void* x;
    DType type;
    uint32_t length;
    uint32_t* bins;  // zeroed
    Tally* tally;

    template <class Team>
    QL_ANYWHERE void operator()(uint32_t piece, Team& team) const {
        for (uint32_t slot = team.lane; slot < kWindow; slot += team.size) team.window[slot] = 0;
        team.wait();
        Tally own{};
        own.centre = isFinite(load(x, type, 0)) && fabsf(load(x, type, 0)) < 1e6F
                         ? load(x, type, 0)
                         : 0;  // keeps a narrow band's variance from cancelling
        for (int64_t i = int64_t{piece} * team.size + team.lane; i < length; i += count * team.size)
            add(load(x, type, i), own, team.window);
        team.wait();
        for (uint32_t slot = team.lane; slot < kWindow; slot += team.size)
            if (team.window[slot] != 0)
                addAtomically(&bins[slot / kWindowOfOneSign * kBinsOfOneSign + kWindowStart + slot % kWindowOfOneSign],
                              team.window[slot]);
        publish(own, team);
    }

private:
    QL_ANYWHERE void add(float value, Tally& own, uint32_t* window) const {
        if (!isFinite(value)) {
            ++(isNan(value) ? own.nans : own.infs);
            return;
        }
        const double offset = static_cast<double>(value) - own.centre;
        own.sum += offset;
        own.squares += offset * offset;
        if (orderedBits(value) > own.greatest) own.greatest = orderedBits(value);
        if (orderedBits(-value) > own.negatedLeast) own.negatedLeast = orderedBits(-value);
        const auto bits = sameBits<uint32_t>(value);
        const uint32_t size = bits & 0x7FFFFFFFU;
        if (size == 0) {
            ++own.zeros;
            return;
        }
        if (~size > own.invertedSmallest) own.invertedSmallest = ~size;
        const uint32_t slot = (size >> kShift) - kWindowStart;  // wraps below the window
        addAtomically(slot < kWindowOfOneSign ? &window[(bits >> 31) * kWindowOfOneSign + slot] : &bins[bits >> kShift],
                      1U);
    }

    template <class Team>
    QL_ANYWHERE void publish(const Tally& own, Team& team) const {
        const double sum = team.combine(own.sum, Plus());
        const double squares = team.combine(own.squares, Plus());
        const double zeros = team.combine(static_cast<double>(own.zeros), Plus());
        if (own.nans > 0) addAtomically(&tally->nans, own.nans);
        if (own.infs > 0) addAtomically(&tally->infs, own.infs);
        raiseAtomically(&tally->greatest, own.greatest);
        raiseAtomically(&tally->negatedLeast, own.negatedLeast);
        raiseAtomically(&tally->invertedSmallest, own.invertedSmallest);
        if (team.lane != 0) return;
        addAtomically(&tally->sum, sum);
        addAtomically(&tally->squares, squares);
        addAtomically(&tally->zeros, static_cast<uint32_t>(zeros));
        tally->centre = own.centre;
    }
};

/// Not by team: each thread takes up to kRun values of one channel of [outer, channels, inner], a stride apart, so that
/// neighbouring threads read neighbouring values in either layout.
struct ChannelRangeTask {
    static constexpr uint32_t kRun = 64;

    int64_t count;
    const void* x;
    DType type;
    uint32_t channels, inner;
    uint32_t perChannel, threadsPerChannel;
    uint32_t* extremes;  // zeroed; for each channel its greatest and its negated least value, as orderedBits

    QL_ANYWHERE void operator()(uint32_t i) const {
        const uint32_t channel = inner == 1 ? i % channels : i / threadsPerChannel;
        float high = -HUGE_VALF;
        float low = HUGE_VALF;
        for (uint32_t k = inner == 1 ? i / channels : i % threadsPerChannel; k < perChannel; k += threadsPerChannel) {
            const float value = load(x, type, (int64_t{k / inner} * channels + channel) * inner + k % inner);
            high = isFinite(value) ? fmaxf(high, value) : high;
            low = isFinite(value) ? fminf(low, value) : low;
        }
        if (low > high) return;
        raiseAtomically(&extremes[2 * channel], orderedBits(high));
        raiseAtomically(&extremes[2 * channel + 1], orderedBits(-low));
    }
};

template <class T>
constexpr bool kIsByTeam = !std::is_invocable_v<T, uint32_t>;

}  // namespace ql::device
