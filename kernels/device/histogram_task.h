// Adds tensors to their histograms and tallies, which stay on the device from one feed to the next.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/device/batch.h"
#include "kernels/device/team_tasks.h"

namespace ql::device {

/// Starts zeroed.
struct Tally {
    double sum, squares;  // around zero
    uint32_t zeros, nans, infs;
    uint32_t greatest, negatedLeast;  // as orderedBits
    uint32_t invertedSmallest;        // ~ of the bits of the least non-zero magnitude
};

/// The sums of (value - centre) * factor, and of its square.
struct Moments {
    float centre = 0, factor = 1;
    CompensatedSum sum{}, squares{};

    template <int N, class Test>
    QL_ANYWHERE void add(const Lanes<N>& values, const Test& isCounted) {
        float partSum = 0;
        float partSquares = 0;
        forLanes<N>([&](int k) {
            const float offset = isCounted(k) ? values.at[k] * factor - centre * factor : 0;
            partSum += offset;
            partSquares += offset * offset;
        });
        sum.add(partSum);
        squares.add(partSquares);
    }
};

/// Counts values by their leading bits. All the bins do not fit in a block's shared memory, so it counts there only a
/// window of the usual exponents, and the rest straight in global memory.
struct HistogramPart {
    static constexpr uint32_t kShift = 15;
    static constexpr uint32_t kBinsOfOneSign = 1U << 16;
    static constexpr uint32_t kWindowStart = (127 - 13) << 8;  // from 2^-13
    static constexpr uint32_t kWindowOfOneSign = 20 << 8;      // to 2^7
    static constexpr uint32_t kWindow = 2 * kWindowOfOneSign;

    const void* x;
    uint32_t* bins;  // start zeroed
    Tally* tally;
    DType type;
    bool isWide;
    uint32_t length, teams;
    uint32_t first;

    template <int N, class Team>
    QL_ANYWHERE void run(uint32_t piece, Team& team) const {
        const auto forEachGroup = [&](const auto& visit) {
            for (int64_t i = (int64_t{piece} * team.size + team.lane) * N; i < length; i += teams * team.size * N)
                visit(loadLanes<N>(x, type, i), length - i);
        };
        for (uint32_t slot = team.lane; slot < kWindow; slot += team.size) team.window[slot] = 0;
        team.wait();
        Seen seen;
        Moments moments;
        forEachGroup([&](const Lanes<N>& values, int64_t left) {
            forLanes<N>([&](int k) {
                if (k < left) note(values.at[k], seen, team.window);
            });
            moments.add(values, [&](int k) { return k < left && isFinite(values.at[k]); });
        });
        endRun(seen);
        if (!areAccurate(moments, seen)) {
            moments = centredAndScaled(moments, seen);
            forEachGroup([&](const Lanes<N>& values, int64_t left) {
                moments.add(values, [&](int k) { return k < left && isFinite(values.at[k]); });
            });
        }
        team.wait();
        for (uint32_t slot = team.lane; slot < kWindow; slot += team.size)
            if (team.window[slot] != 0)
                addAtomically(&bins[slot / kWindowOfOneSign * kBinsOfOneSign + kWindowStart + slot % kWindowOfOneSign],
                              team.window[slot]);
        publish(seen, moments, team);
    }

private:
    /// By one thread.
    struct Seen {
        uint32_t finite = 0, zeros = 0, nans = 0, infs = 0;
        uint32_t smallest = ~0U;  // the bits of the least non-zero magnitude
        float low = HUGE_VALF, high = -HUGE_VALF;
        uint32_t bin = 0, run = 0;  // the latest values outside the window: a mask has millions in one bin

        QL_ANYWHERE float magnitude() const { return fmaxf(fmaxf(-low, high), 0.0F); }
    };

    QL_ANYWHERE void endRun(Seen& seen) const {
        if (seen.run > 0) addAtomically(&bins[seen.bin], seen.run);
        seen.run = 0;
    }

    QL_ANYWHERE void note(float value, Seen& seen, uint32_t* window) const {
        if (!isFinite(value)) {
            seen.nans += isNan(value) ? 1 : 0;
            seen.infs += isNan(value) ? 0 : 1;
            return;
        }
        ++seen.finite;
        seen.low = fminf(seen.low, value);
        seen.high = fmaxf(seen.high, value);
        const auto bits = sameBits<uint32_t>(value);
        const uint32_t size = bits & 0x7FFFFFFFU;
        if (size == 0) {
            ++seen.zeros;
            return;
        }
        seen.smallest = size < seen.smallest ? size : seen.smallest;
        const uint32_t slot = (size >> kShift) - kWindowStart;  // wraps below the window
        if (slot < kWindowOfOneSign) return addAtomically(&window[(bits >> 31) * kWindowOfOneSign + slot], 1U);
        if (bits >> kShift != seen.bin) endRun(seen);
        seen.bin = bits >> kShift;
        ++seen.run;
    }

    /// Sums around zero in float32 do, unless the squares leave its range, or the variance cancels against the mean.
    QL_ANYWHERE static bool areAccurate(const Moments& moments, const Seen& seen) {
        if (seen.magnitude() == 0) return true;
        const float mean = moments.sum.total / static_cast<float>(seen.finite);
        return seen.magnitude() > 1e-12F && seen.magnitude() < 1e12F &&
               mean * moments.sum.total < 0.9F * moments.squares.total;
    }

    QL_ANYWHERE static Moments centredAndScaled(const Moments& plain, const Seen& seen) {
        const float mean = plain.sum.total / static_cast<float>(seen.finite);
        const auto exponent = sameBits<uint32_t>(fminf(fmaxf(seen.magnitude(), 0x1p-126F), 0x1p126F)) >> 23;
        return {isFinite(mean) ? mean : 0, sameBits<float>((254 - exponent) << 23)};  // the magnitude becomes about 1
    }

    template <class Team>
    QL_ANYWHERE void publish(const Seen& seen, const Moments& moments, Team& team) const {
        const double unit = 1 / moments.factor;
        const double centre = moments.centre;
        const double offsets = moments.sum.total * unit;
        const double sum = team.combine(offsets + seen.finite * centre, Plus());
        const double squares =
            team.combine(moments.squares.total * unit * unit + (2 * offsets + seen.finite * centre) * centre, Plus());
        const double zeros = team.combine(static_cast<double>(seen.zeros), Plus());
        if (seen.nans > 0) addAtomically(&tally->nans, seen.nans);
        if (seen.infs > 0) addAtomically(&tally->infs, seen.infs);
        if (seen.finite > 0) {
            raiseAtomically(&tally->greatest, orderedBits(seen.high));
            raiseAtomically(&tally->negatedLeast, orderedBits(-seen.low));
            raiseAtomically(&tally->invertedSmallest, ~seen.smallest);
        }
        if (team.lane != 0) return;
        addAtomically(&tally->sum, sum);
        addAtomically(&tally->squares, squares);
        addAtomically(&tally->zeros, static_cast<uint32_t>(zeros));
    }
};

/// Its pieces are for teams.
struct HistogramTask : Batch<HistogramPart> {
    template <class Team>
    QL_ANYWHERE void operator()(uint32_t piece, Team& team) const {
        const HistogramPart& part = partOf(piece);
        part.isWide ? part.run<kWideLanes>(piece - part.first, team) : part.run<1>(piece - part.first, team);
    }
};

}  // namespace ql::device
