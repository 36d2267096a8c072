// Figures of tensors that add up in a device's memory.
#pragma once

#include "kernels/accumulator.h"
#include "kernels/device/launch.h"

namespace ql::device {

/// Gathers the work on many tensors into few launches, and holds the tensors until then.
class Batches {
public:
    void add(const Tensor& x, HistogramPart part);
    void add(const Tensor& x, RangePart part);
    void add(const Tensor& reference, const Tensor& x, DifferencePart part);
    void launchAll();

private:
    template <class Task, class Part>
    void append(Task& task, Part part, int64_t pieces, std::initializer_list<Tensor> tensors);

    HistogramTask histograms_{};
    ChannelRangeTask ranges_{};
    DifferenceTask differences_{};
    std::vector<Tensor> held_;
    size_t heldBytes_ = 0;
};

/// A Summary in the making. It is read in two steps, so that only the occupied bins cross the bus.
class SummaryTally {
public:
    /// For tensors like x.
    SummaryTally(const Tensor& x, int axis);

    /// Its counts have 32 bits.
    bool hasRoomFor(const Tensor& x) const { return values_ + x.size() <= UINT32_MAX; }
    size_t byteSize() const { return head_.byteSize() + bins_.byteSize(); }
    void add(const Tensor& x, int axis, Batches& batches);

    Span head() const { return {head_, 0, head_.byteSize()}; }
    /// From the head's bytes: the bins of the negative and of the positive values.
    std::array<Span, 2> occupiedBins(const void* head) const;
    Summary read(const void* head, const std::array<const void*, 2>& bins) const;

private:
    int axis_;  // -1 once the channels have varied
    int64_t channels_;
    uint64_t values_ = 0;
    Tensor head_, bins_;  // the head is a Tally, and then the channels' extremes
};

/// Differences in the making.
class ErrorTally {
public:
    ErrorTally(const Tensor& reference, int axis);

    size_t byteSize() const { return tallies_.byteSize(); }
    /// Both are of one shape and one layout.
    void add(const Tensor& reference, const Tensor& x, int axis, Batches& batches);

    Span head() const { return {tallies_, 0, tallies_.byteSize()}; }
    Differences read(const void* head) const;

private:
    int axis_;  // -1 once the channels have varied
    int64_t count_;
    uint64_t values_ = 0;
    Tensor tallies_;
};

}  // namespace ql::device
