// Adds tensors to figures for each channel, which stay on the device from one feed to the next.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/device/batch.h"
#include "kernels/device/lanes.h"

namespace ql::device {

/// Shares a tensor, seen as [outer, channels, inner], among threads, so that neighbours read neighbouring values in
/// either layout. A thread's lanes are neighbouring channels where `inner` is 1, and else all of one channel.
struct ChannelWalk {
    static constexpr uint32_t kRun = 32;  // groups of lanes for one thread

    uint32_t channels, inner;
    uint32_t groups;   // that share a channel
    uint32_t sharers;  // the threads that read them
    uint32_t threads;  // in all
    bool isWide;

    template <int N>
    QL_ANYWHERE uint32_t channelOf(uint32_t thread) const {
        return inner == 1 ? thread % (channels / N) * N : thread / sharers;
    }

    /// Gives the index of the first element of each of the thread's groups.
    template <int N, class Visit>
    QL_ANYWHERE void forEachGroup(uint32_t thread, const Visit& visit) const {
        const uint32_t channel = channelOf<N>(thread);
        if (inner == 1) {
            for (uint32_t k = thread / (channels / N); k < groups; k += sharers) visit(k * channels + channel);
        } else {
            for (uint32_t k = thread % sharers; k < groups; k += sharers)
                visit((k * N / inner * channels + channel) * inner + k * N % inner);
        }
    }
};

template <class Part>
struct ChannelBatch : Batch<Part> {
    QL_ANYWHERE void operator()(uint32_t i) const {
        const Part& part = this->partOf(i);
        const uint32_t thread = i - part.first;
        if (thread >= part.walk.threads) return;
        part.walk.isWide ? part.template run<kWideLanes>(thread) : part.template run<1>(thread);
    }
};

struct RangePart {
    const void* x;
    uint32_t* extremes;  // start zeroed; for each channel its greatest and its negated least value, as orderedBits
    ChannelWalk walk;
    DType type;
    uint32_t first;

    template <int N>
    QL_ANYWHERE void run(uint32_t thread) const {
        Lanes<N> high = splat<N>(-HUGE_VALF);
        Lanes<N> low = splat<N>(HUGE_VALF);
        walk.forEachGroup<N>(thread, [&](uint32_t index) {
            const Lanes<N> values = loadLanes<N>(x, type, index);
            forLanes<N>([&](int k) {
                high.at[k] = isFinite(values.at[k]) ? fmaxf(high.at[k], values.at[k]) : high.at[k];
                low.at[k] = isFinite(values.at[k]) ? fminf(low.at[k], values.at[k]) : low.at[k];
            });
        });
        if (walk.inner > 1)
            forLanes<N>([&](int k) {
                high.at[0] = fmaxf(high.at[0], high.at[k]);
                low.at[0] = fminf(low.at[0], low.at[k]);
            });
        uint32_t* own = extremes + int64_t{2} * walk.channelOf<N>(thread);
        forLanes<N>([&](int64_t k) {
            if ((k > 0 && walk.inner > 1) || low.at[k] > high.at[k]) return;
            raiseAtomically(&own[2 * k], orderedBits(high.at[k]));
            raiseAtomically(&own[2 * k + 1], orderedBits(-low.at[k]));
        });
    }
};

struct ChannelRangeTask : ChannelBatch<RangePart> {};

/// As a Difference. Starts zeroed.
struct DifferenceTally {
    double signal, noise, power;
    Counter largest;  // the bits of a double, which rise with it
    Counter skipped;
};

struct DifferencePart {
    const void* reference;
    const void* x;  // in the reference's layout
    DifferenceTally* tallies;
    ChannelWalk walk;
    uint32_t tallyCount;  // where the number of channels varies, they wrap round
    DType referenceType, type;
    uint32_t first;

    template <int N>
    QL_ANYWHERE void run(uint32_t thread) const {
        Sums<float> sums[N];
        walk.forEachGroup<N>(thread, [&](uint32_t index) {
            const Lanes<N> expected = loadLanes<N>(reference, referenceType, index);
            const Lanes<N> got = loadLanes<N>(x, type, index);
            forLanes<N>([&](int k) { sums[k].add(expected.at[k], got.at[k]); });
        });
        if (walk.inner > 1)
            forLanes<N>([&](int k) {
                if (k > 0) sums[0].merge(sums[k]);
            });
        bool areAccurate = true;
        forLanes<N>([&](int k) { areAccurate = areAccurate && sums[k].fitFloat32(); });
        if (!areAccurate) return runInFloat64<N>(thread);
        forLanes<N>([&](int k) {
            if (k == 0 || walk.inner == 1) publish(walk.channelOf<N>(thread) + k, sums[k], 0);
        });
    }

private:
    template <class T>
    struct Sums {
        T signal = 0, noise = 0, power = 0;
        T largest = 0, size = 0;  // of the errors, and of the references

        QL_ANYWHERE void add(T expected, T got) {
            const T error = expected - got;
            merge({expected * expected, error * error, got * got, error < 0 ? -error : error,
                   expected < 0 ? -expected : expected});
        }

        QL_ANYWHERE void merge(const Sums& other) {
            signal += other.signal;
            noise += other.noise;
            power += other.power;
            largest = other.largest > largest ? other.largest : largest;
            size = other.size > size ? other.size : size;
        }

        QL_ANYWHERE bool fitFloat32() const {
            return isFinite(signal + noise + power) && (largest == 0 || largest > 1e-15F) &&
                   (size == 0 || size > 1e-15F);
        }
    };

    /// For the rare thread that meets a value that is not finite, or whose square leaves float32's range.
    template <int N>
    QL_ANYWHERE void runInFloat64(uint32_t thread) const {
        for (uint32_t k = 0; k < N; ++k) {
            Sums<double> sums;
            Counter skipped = 0;
            walk.forEachGroup<N>(thread, [&](uint32_t index) {
                const float expected = load(reference, referenceType, index + k);
                const float got = load(x, type, index + k);
                skipped += isFinite(expected) ? 0 : 1;
                if (isFinite(expected)) sums.add(expected, isFinite(got) ? got : HUGE_VALF);
            });
            publish(walk.channelOf<N>(thread) + (walk.inner == 1 ? k : 0), sums, skipped);
        }
    }

    template <class T>
    QL_ANYWHERE void publish(uint32_t channel, const Sums<T>& sums, Counter skipped) const {
        DifferenceTally& tally = tallies[channel % tallyCount];
        addAtomically<double>(&tally.signal, sums.signal);
        addAtomically<double>(&tally.noise, sums.noise);
        addAtomically<double>(&tally.power, sums.power);
        raiseAtomically(&tally.largest, sameBits<Counter>(static_cast<double>(sums.largest)));
        if (skipped > 0) addAtomically(&tally.skipped, skipped);
    }
};

struct DifferenceTask : ChannelBatch<DifferencePart> {};

struct DynamicGrid {
    float scale, zero;
};

/// DynamicQuantizeLinear's, for values between these two.
QL_ANYWHERE DynamicGrid dynamicGridOf(float least, float greatest) {
    const float low = fminf(least, 0.0F);
    const float high = fmaxf(greatest, 0.0F);
    const float scale = high > low ? (high - low) / 255 : 1;
    return {scale, nearbyintf(fminf(fmaxf(-low / scale, 0.0F), 255.0F))};
}

/// For one thread.
struct DynamicGridTask {
    int64_t count;
    const uint32_t* x;  // the extremes of one channel
    float* scale;
    uint8_t* zero;

    QL_ANYWHERE void operator()(uint32_t /*i*/) const {
        const DynamicGrid grid = dynamicGridOf(-fromOrderedBits(x[1]), fromOrderedBits(x[0]));
        *scale = grid.scale;
        *zero = static_cast<uint8_t>(grid.zero);
    }
};

}  // namespace ql::device
