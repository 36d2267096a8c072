#include "kernels/device/tallies.h"

#include <cstring>

namespace ql::device {
namespace {

static_assert(HistogramPart::kShift == kBinShift && 2 * HistogramPart::kBinsOfOneSign == kBinKeys);

constexpr int64_t kTallyWords = sizeof(Tally) / sizeof(uint32_t);

int64_t channelsOf(const Tensor& x, int axis) { return axis >= 0 ? x.shape()[axis] : 0; }

/// With an axis of -1, as one channel.
ChannelWalk walkOver(const Tensor& x, int axis, bool mayBeWide = true) {
    const int64_t channels = std::max<int64_t>(channelsOf(x, axis), 1);
    const int64_t inner = channels == 1 ? x.size() : x.strides()[axis];
    const bool isWide = mayBeWide && allowsLanes(x, inner == 1 ? channels : inner);
    const int64_t lanes = isWide ? kWideLanes : 1;
    const int64_t groups = x.size() / channels / (inner == 1 ? 1 : lanes);
    const int64_t sharers = ceilDiv(groups, ChannelWalk::kRun);
    return {narrowed(channels),
            narrowed(inner),
            narrowed(groups),
            narrowed(sharers),
            narrowed(sharers * channels / (inner == 1 ? lanes : 1)),
            isWide};
}

/// A warp that stays within one part reads its arguments at once.
int64_t inWholeWarps(int64_t threads) { return ceilDiv(threads, 32) * 32; }

template <class T>
T readAs(const void* bytes, int64_t index = 0) {
    T value;
    std::memcpy(&value, static_cast<const char*>(bytes) + index * sizeof(T), sizeof(T));
    return value;
}

Statistics withoutBins(const Tally& tally, uint64_t values) {
    Statistics statistics{
        values - tally.nans - tally.infs, tally.zeros, tally.nans, tally.infs, -fromOrderedBits(tally.negatedLeast),
        fromOrderedBits(tally.greatest)};
    if (statistics.count == 0) return statistics;
    const auto count = static_cast<double>(statistics.count);
    const double halfSpan = (statistics.max - statistics.min) / 2;
    statistics.mean = std::clamp(tally.sum / count, statistics.min, statistics.max);
    statistics.squares = std::clamp(tally.squares - tally.sum * tally.sum / count, 0.0, count * halfSpan * halfSpan);
    return statistics;
}

}  // namespace

bool canSummarize(const Tensor& x) {
    return x.device() != nullptr && x.device()->has(DeviceKernel::Statistics) && fitsFloat32(x.type()) &&
           x.size() > 0 && x.size() <= INT32_MAX;
}

std::pair<Tensor, Tensor> dynamicGrid(const Tensor& x) {
    const Tensor extremes = Tensor::zeros(DType::UInt32, {2}, x.device());
    Batches batches;
    batches.add(x, RangePart{x.data(), extremes.data<uint32_t>(), walkOver(x, -1), x.type()});
    batches.launchAll();
    const Tensor scale(DType::Float32, {}, Layout::Plain, x.device());
    const Tensor zero(DType::UInt8, {}, Layout::Plain, x.device());
    launch(scale, DynamicGridTask{1, extremes.data<uint32_t>(), scale.data<float>(), zero.data<uint8_t>()});
    return {scale, zero};
}

template <class Task, class Part>
void Batches::append(Task& task, Part part, int64_t pieces, std::initializer_list<Tensor> tensors) {
    constexpr size_t kMostHeld = size_t{64} << 20;
    part.first = static_cast<uint32_t>(task.count);
    task.parts[task.partCount++] = part;
    task.count += pieces;
    for (const Tensor& tensor : tensors) heldBytes_ += held_.emplace_back(tensor).byteSize();
    if (task.partCount == Task::kMostParts || heldBytes_ > kMostHeld) launchAll();
}

void Batches::add(const Tensor& x, HistogramPart part) { append(histograms_, part, part.teams, {x}); }
void Batches::add(const Tensor& x, RangePart part) { append(ranges_, part, inWholeWarps(part.walk.threads), {x}); }

void Batches::add(const Tensor& reference, const Tensor& x, DifferencePart part) {
    append(differences_, part, inWholeWarps(part.walk.threads), {reference, x});
}

void Batches::launchAll() {
    if (held_.empty()) return;
    const auto launchAndClear = [&](auto& task) {
        launch(held_.front(), task);
        task.count = task.partCount = 0;
    };
    launchAndClear(histograms_);
    launchAndClear(ranges_);
    launchAndClear(differences_);
    held_.clear();
    heldBytes_ = 0;
}

// The histogram's bins take 0.5 MB for each tensor, and stay on the device over all feeds. The Accumulator fetches them
// early if all tallies together would fill a quarter of the device's memory.
SummaryTally::SummaryTally(const Tensor& x, int axis)
    : axis_(axis),
      channels_(channelsOf(x, axis)),
      head_(Tensor::zeros(DType::UInt32, {kTallyWords + 2 * channels_}, x.device())),
      bins_(Tensor::zeros(DType::UInt32, {kBinKeys}, x.device())) {}

void SummaryTally::add(const Tensor& x, int axis, Batches& batches) {
    constexpr int64_t kValuesForOneTeam = 32768;  // enough to pay for clearing and emptying its window
    constexpr int64_t kMostTeams = 1024;
    values_ += x.size();
    batches.add(
        x, HistogramPart{x.data(), bins_.data<uint32_t>(), head_.data<Tally>(), x.type(), allowsLanes(x, kWideLanes),
                         narrowed(x.size()), narrowed(std::min(ceilDiv(x.size(), kValuesForOneTeam), kMostTeams))});
    if (axis != axis_ || channelsOf(x, axis) != channels_) axis_ = -1;
    if (axis_ >= 0)
        batches.add(x, RangePart{x.data(), head_.data<uint32_t>() + kTallyWords, walkOver(x, axis), x.type()});
}

std::array<Span, 2> SummaryTally::occupiedBins(const void* head) const {
    const auto tally = readAs<Tally>(head);
    const auto smallest = std::bit_cast<float>(~tally.invertedSmallest);
    const auto spanTo = [&](float extreme) -> Span {
        if (extreme == 0) return {bins_, 0, 0};
        const size_t first = std::bit_cast<uint32_t>(std::copysign(smallest, extreme)) >> kBinShift;
        const size_t last = std::bit_cast<uint32_t>(extreme) >> kBinShift;
        require(first <= last, "the device's statistics contradict each other");
        const size_t offset = first * sizeof(uint32_t) / kVectorBytes * kVectorBytes;
        return {bins_, offset, (last + 1) * sizeof(uint32_t) - offset};
    };
    return {spanTo(std::min(-fromOrderedBits(tally.negatedLeast), 0.0F)),
            spanTo(std::max(fromOrderedBits(tally.greatest), 0.0F))};
}

Summary SummaryTally::read(const void* head, const std::array<const void*, 2>& bins) const {
    Summary summary{withoutBins(readAs<Tally>(head), values_), axis_};
    const std::array spans = occupiedBins(head);
    std::vector<Bin>& occupied = summary.statistics.bins;
    for (size_t sign = 0; sign < spans.size(); ++sign) {
        const auto first = static_cast<uint32_t>(spans[sign].offset / sizeof(uint32_t));
        for (uint32_t i = 0; i < spans[sign].bytes / sizeof(uint32_t); ++i)
            if (const auto count = readAs<uint32_t>(bins[sign], i); count > 0)
                occupied.push_back({binKeyOfBits(first + i), count});
        if (sign == 0) std::ranges::reverse(occupied);
    }
    for (int64_t i = 0; i < channels_ && axis_ >= 0; ++i) {
        summary.channels.max.push_back(fromOrderedBits(readAs<uint32_t>(head, kTallyWords + 2 * i)));
        summary.channels.min.push_back(-fromOrderedBits(readAs<uint32_t>(head, kTallyWords + 2 * i + 1)));
    }
    return summary;
}

// Without an axis there are still several tallies, so that the threads do not all add to one place.
ErrorTally::ErrorTally(const Tensor& reference, int axis)
    : axis_(axis),
      count_(axis >= 0 ? channelsOf(reference, axis) : 256),
      tallies_(Tensor::zeros(DType::UInt8, {count_ * int64_t{sizeof(DifferenceTally)}}, reference.device())) {}

void ErrorTally::add(const Tensor& reference, const Tensor& x, int axis, Batches& batches) {
    values_ += x.size();
    if (axis != axis_ || channelsOf(x, axis) != count_) axis_ = -1;
    const int fastest = static_cast<int>(x.rank() > 0 ? axisOrder(x.rank(), x.layout()).back() : -1);
    batches.add(reference, x,
                {reference.data(), x.data(), tallies_.data<DifferenceTally>(),
                 walkOver(x, axis_ >= 0 ? axis_ : fastest, hasLanes(reference.type())), narrowed(count_),
                 reference.type(), x.type()});
}

Differences ErrorTally::read(const void* head) const {
    Differences found;
    for (int64_t i = 0; i < count_; ++i) {
        const auto tally = readAs<DifferenceTally>(head, i);
        Difference channel{tally.signal, tally.noise, tally.power, std::bit_cast<double>(tally.largest), 0,
                           tally.skipped};
        found.total.merge(channel);
        channel.count = values_ / count_ - tally.skipped;
        if (axis_ >= 0) found.channels.push_back(channel);
    }
    found.total.count = values_ - found.total.skipped;
    return found;
}

}  // namespace ql::device
