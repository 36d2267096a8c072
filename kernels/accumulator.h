#pragma once

#include <functional>

#include "kernels/difference.h"
#include "kernels/statistics.h"

namespace ql {

struct Summary {
    Statistics statistics;
    int axis = -1;  // of the channels; -1 if there are none, or their number varies
    ChannelRanges channels;
};

struct Differences {
    Difference total;
    std::vector<Difference> channels;  // empty without an axis, or if their number varies
};

/// Of a numeric tensor on the CPU. An axis of -1 gives no channels.
Summary summarize(const Tensor& x, int axis);

/// Makes the figures of tensors where they are. Those of a tensor on the CPU go to their receiver at once. On a device,
/// the figures of all tensors with one key add up, without a wait, and reach the key's first receiver at collect(), or
/// earlier if the device's memory runs short. So a receiver must add what it gets to what it has.
class Accumulator {
public:
    using Key = const void*;  // such as the address of the receiver's total

    Accumulator();
    ~Accumulator();

    void summarize(Key key, const Tensor& x, int axis, std::function<void(Summary)> receive);
    /// With an axis, both have one shape, and values that fit float32.
    void compare(Key key, const Tensor& reference, const Tensor& x, int axis, std::function<void(Differences)> receive);

    void summarize(Statistics& total, const Tensor& x);
    void compare(Difference& total, const Tensor& reference, const Tensor& x);

    /// Lets go of the tensors so far. Those that the device cannot work on are fetched together.
    void endFeed();
    void collect();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace ql
