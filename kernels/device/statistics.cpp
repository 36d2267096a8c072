#include "kernels/device/launch.h"

namespace ql::device {
namespace {

static_assert(HistogramTask::kShift == kBinShift && 2 * HistogramTask::kBinsOfOneSign == kBinKeys);

Tensor zeroedWords(int64_t count, Device& device) {
    Tensor words(DType::UInt32, {count}, Layout::Plain, &device);
    device.withRoom([&] { device.driver().zero(words.data(), words.byteSize()); });
    return words;
}

/// Only the bins between the least and the greatest magnitude of each sign cross the bus.
std::vector<Bin> fetchBins(const Tensor& bins, const Statistics& statistics, float smallest) {
    std::vector<Bin> occupied;
    for (const double extreme : {std::min(statistics.min, 0.0), std::max(statistics.max, 0.0)}) {
        if (extreme == 0) continue;
        const uint32_t first =
            std::bit_cast<uint32_t>(std::copysign(smallest, static_cast<float>(extreme))) >> kBinShift;
        const uint32_t last = std::bit_cast<uint32_t>(static_cast<float>(extreme)) >> kBinShift;
        require(first <= last, "the device's statistics contradict each other");
        std::vector<uint32_t> counts(last - first + 1);
        bins.device()->driver().download(bins.data<uint32_t>() + first, counts.data(),
                                         counts.size() * sizeof(uint32_t));
        for (uint32_t i = 0; i < counts.size(); ++i)
            if (counts[i] > 0) occupied.push_back({binKeyOfBits(first + i), counts[i]});
        if (extreme < 0) std::ranges::reverse(occupied);
    }
    return occupied;
}

}  // namespace

bool canSummarize(const Tensor& x) {
    return x.device() != nullptr && x.device()->has(DeviceKernel::Statistics) && fitsFloat32(x.type()) && x.size() > 0;
}

Pending<Statistics> summarize(const Tensor& x) {
    constexpr int64_t kValuesForOneTeam = 32768;  // enough to pay for clearing and emptying its window
    constexpr int64_t kMostTeams = 1024;
    const Tensor bins = zeroedWords(kBinKeys + ceilDiv(sizeof(Tally), sizeof(uint32_t)), *x.device());
    auto* tally = reinterpret_cast<Tally*>(bins.data<uint32_t>() + kBinKeys);
    launch(x, HistogramTask{std::min(ceilDiv(x.size(), kValuesForOneTeam), kMostTeams), x.data(), x.type(),
                            narrowed(x.size()), bins.data<uint32_t>(), tally});
    return [bins, tally, size = x.size()] {
        Tally found{};
        bins.device()->driver().download(tally, &found, sizeof found);
        Statistics statistics{static_cast<uint64_t>(size) - found.nans - found.infs,
                              found.zeros,
                              found.nans,
                              found.infs,
                              -fromOrderedBits(found.negatedLeast),
                              fromOrderedBits(found.greatest)};
        if (statistics.count == 0) return statistics;
        const double drift = found.sum / static_cast<double>(statistics.count);
        statistics.mean = found.centre + drift;
        statistics.squares = std::max(0.0, found.squares - drift * found.sum);
        statistics.bins = fetchBins(bins, statistics, std::bit_cast<float>(~found.invertedSmallest));
        return statistics;
    };
}

Pending<ChannelRanges> channelRanges(const Tensor& x, size_t axis) {
    const int64_t channels = x.shape()[axis];
    const int64_t threads = ceilDiv(x.size() / channels, ChannelRangeTask::kRun);
    const Tensor extremes = zeroedWords(2 * channels, *x.device());
    launch(x, ChannelRangeTask{channels * threads, x.data(), x.type(), narrowed(channels), narrowed(x.strides()[axis]),
                               narrowed(x.size() / channels), narrowed(threads), extremes.data<uint32_t>()});
    return [extremes] {
        const Tensor found = extremes.on(nullptr);
        ChannelRanges ranges;
        for (int64_t i = 0; i < found.size(); i += 2) {
            ranges.max.push_back(fromOrderedBits(found.data<uint32_t>()[i]));
            ranges.min.push_back(-fromOrderedBits(found.data<uint32_t>()[i + 1]));
        }
        return ranges;
    };
}

}  // namespace ql::device
