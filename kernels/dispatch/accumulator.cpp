#include "kernels/accumulator.h"

#include <deque>
#include <unordered_map>

#include "kernels/device/tallies.h"

namespace ql {
namespace {

Differences differencesOf(const Tensor& reference, const Tensor& x, int axis) {
    Differences found;
    if (axis < 0) found.total.add(reference, x);
    if (axis >= 0) found.channels = differenceByChannel(reference, x, axis);
    for (const Difference& channel : found.channels) found.total.merge(channel);
    return found;
}

/// The running totals on a device, each with the receiver of its result, in the order in which their keys first came.
template <class Tally, class Result>
struct Slots {
    struct Slot {
        Tally tally;
        std::function<void(Result)> receive;
    };

    std::deque<Slot> inOrder;
    std::unordered_map<Accumulator::Key, size_t> indices;

    Tally* find(Accumulator::Key key) {
        const auto found = indices.find(key);
        return found == indices.end() ? nullptr : &inOrder[found->second].tally;
    }
};

}  // namespace

Summary summarize(const Tensor& x, int axis) {
    const Tensor values = fitsFloat32(x.type()) ? x.to(DType::Float32) : x;
    return {cpu::summarize(values), axis, axis >= 0 ? cpu::channelRanges(values, axis) : ChannelRanges()};
}

struct Accumulator::State {
    using Work = std::function<void(std::span<const Tensor>)>;

    Device* device = nullptr;  // of all tallies
    device::Batches batches;
    Slots<device::SummaryTally, Summary> summaries;
    Slots<device::ErrorTally, Differences> errors;
    size_t tallyBytes = 0;

    std::vector<Tensor> toFetch;
    std::vector<std::pair<size_t, Work>> onCpu;  // each with the number of its tensors in toFetch
    size_t bytesToFetch = 0;

    bool canTally(const Tensor& x) {
        if (device == nullptr) device = x.device();
        return x.device() == device && device::canSummarize(x);
    }

    bool isCrowded() const { return tallyBytes > device->driver().capacity() / 4; }

    template <class Tally, class Result>
    Tally& tallyIn(Slots<Tally, Result>& slots, Key key, const Tensor& x, int axis,
                   std::function<void(Result)>& receive) {
        if (Tally* const found = slots.find(key)) return *found;
        Tally& made = slots.inOrder.emplace_back(Tally(x, axis), std::move(receive)).tally;
        slots.indices.emplace(key, slots.inOrder.size() - 1);
        tallyBytes += made.byteSize();
        return made;
    }

    void leaveToCpu(std::initializer_list<Tensor> tensors, Work work) {
        constexpr size_t kMostHeld = size_t{256} << 20;
        if (std::ranges::all_of(tensors, [](const Tensor& x) { return x.device() == nullptr; })) return work(tensors);
        for (const Tensor& x : tensors) bytesToFetch += toFetch.emplace_back(x).byteSize();
        onCpu.emplace_back(tensors.size(), std::move(work));
        if (bytesToFetch > kMostHeld) workOnCpu();
    }

    void workOnCpu() {
        const std::vector<Tensor> fetched = fetchTogether(std::exchange(toFetch, {}));
        for (size_t next = 0; const auto& [count, work] : std::exchange(onCpu, {}))
            work(std::span(fetched).subspan(std::exchange(next, next + count), count));
        bytesToFetch = 0;
    }
};

Accumulator::Accumulator() : state_(std::make_unique<State>()) {}
Accumulator::~Accumulator() = default;

void Accumulator::summarize(Key key, const Tensor& x, int axis, std::function<void(Summary)> receive) {
    State& state = *state_;
    if (!state.canTally(x))
        return state.leaveToCpu(
            {x}, [axis, receive](std::span<const Tensor> host) { receive(ql::summarize(host[0], axis)); });
    const device::SummaryTally* const found = state.summaries.find(key);
    if (found != nullptr ? !found->hasRoomFor(x) : state.isCrowded()) collect();
    state.tallyIn(state.summaries, key, x, axis, receive).add(x, axis, state.batches);
}

void Accumulator::compare(Key key, const Tensor& reference, const Tensor& x, int axis,
                          std::function<void(Differences)> receive) {
    if (reference.shape() != x.shape()) return receive(differencesOf(reference, x, -1));  // which reads no value
    State& state = *state_;
    const Tensor& placed = x.device() != nullptr ? x : reference;
    if (!state.canTally(placed) || !fitsFloat32(reference.type()) || !fitsFloat32(x.type()) ||
        !placed.device()->has(DeviceKernel::Movement))
        return state.leaveToCpu({reference, x}, [axis, receive](std::span<const Tensor> host) {
            receive(differencesOf(host[0], host[1], axis));
        });
    if (state.errors.find(key) == nullptr && state.isCrowded()) collect();
    const Tensor expected = reference.on(state.device);
    state.tallyIn(state.errors, key, expected, axis, receive)
        .add(expected, x.on(state.device).inLayout(expected.layout()), axis, state.batches);
}

void Accumulator::summarize(Statistics& total, const Tensor& x) {
    summarize(&total, x, -1, [&total](const Summary& found) { total.merge(found.statistics); });
}

void Accumulator::compare(Difference& total, const Tensor& reference, const Tensor& x) {
    compare(&total, reference, x, -1, [&total](const Differences& found) { total.merge(found.total); });
}

void Accumulator::endFeed() {
    state_->batches.launchAll();
    state_->workOnCpu();
}

void Accumulator::collect() {
    endFeed();
    const auto summaries = std::exchange(state_->summaries, {}).inOrder;
    const auto errors = std::exchange(state_->errors, {}).inOrder;
    state_->tallyBytes = 0;

    std::vector<device::Span> spans;
    spans.reserve(2 * summaries.size() + errors.size());
    for (const auto& [tally, receive] : summaries) spans.push_back(tally.head());
    for (const auto& [tally, receive] : errors) spans.push_back(tally.head());
    const auto heads = device::fetch(spans);

    spans.clear();
    for (size_t i = 0; const auto& [tally, receive] : summaries)
        std::ranges::copy(tally.occupiedBins(heads[i++].get()), std::back_inserter(spans));
    const auto bins = device::fetch(spans);

    size_t i = 0;
    for (const auto& [tally, receive] : summaries) {
        receive(tally.read(heads[i].get(), {bins[2 * i].get(), bins[2 * i + 1].get()}));
        ++i;
    }
    for (const auto& [tally, receive] : errors) receive(tally.read(heads[i++].get()));
}

}  // namespace ql
