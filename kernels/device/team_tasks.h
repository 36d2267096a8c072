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
    QL_ANYWHERE double operator()(double a, double b) const { return a + b; }
};

struct Greatest {
    QL_ANYWHERE double operator()(double a, double b) const { return a < b ? b : a; }
};

struct ReduceRowsTask {
    int64_t count;
    Fold fold;
    double divisor;
    float* result;

    template <class Team>
    QL_ANYWHERE void operator()(uint32_t row, Team& team) const {
        const double total = team.combine(fold.over(row, team.lane, team.size), fold);
        if (team.lane == 0) result[row] = static_cast<float>(total / divisor);
    }
};

struct SoftmaxTask {
    int64_t count;
    const float* x;
    float* result;
    uint32_t length;
    bool logarithm;

    template <class Team>
    QL_ANYWHERE void operator()(uint32_t row, Team& team) const {
        const float* in = x + int64_t{row} * length;
        float own = -HUGE_VALF;
        for (uint32_t k = team.lane; k < length; k += team.size) own = fmaxf(own, in[k]);
        const auto top = static_cast<float>(team.combine(own, Greatest()));
        own = 0;
        for (uint32_t k = team.lane; k < length; k += team.size) own += expf(in[k] - top);
        const auto total = static_cast<float>(team.combine(own, Plus()));
        for (uint32_t k = team.lane; k < length; k += team.size)
            result[int64_t{row} * length + k] = logarithm ? in[k] - top - logf(total) : expf(in[k] - top) / total;
    }
};

struct NormalizeTask {
    int64_t count;
    const float* x;
    float* result;
    uint32_t length;
    double epsilon;
    const float* scale;  // optional, like the bias
    const float* bias;

    template <class Team>
    QL_ANYWHERE void operator()(uint32_t row, Team& team) const {
        const float* in = x + int64_t{row} * length;
        const auto mean = static_cast<float>(
            team.combine(Fold{x, length, 1, Fold::kSum}.over(row, team.lane, team.size), Plus()) / length);
        double squares = 0;
        for (uint32_t k = team.lane; k < length; k += team.size)
            squares += static_cast<double>(in[k] - mean) * (in[k] - mean);
        const auto factor = static_cast<float>(1 / sqrt(team.combine(squares, Plus()) / length + epsilon));
        for (uint32_t k = team.lane; k < length; k += team.size)
            result[int64_t{row} * length + k] =
                (in[k] - mean) * factor * (scale != nullptr ? scale[k] : 1) + (bias != nullptr ? bias[k] : 0);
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
        const double zeros = team.combine(own.zeros, Plus());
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
