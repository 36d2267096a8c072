#include "core/samples/stream.h"

#include <ranges>

namespace ql {

bool Stream::isState(size_t output) const { return std::ranges::count(feedback | std::views::values, output) > 0; }

Feed StreamRun::nextFeed() const {
    Feed feed = stream_->statelessAt(next_);
    for (const auto& [input, state] : states_) feed[input] = state;
    return feed;
}

std::vector<Tensor> StreamRun::advance() {
    constexpr size_t kCheckpointEvery = 32;
    std::vector<Tensor> outputs = run_(nextFeed());
    for (const auto& [input, output] : stream_->feedback) states_[input] = outputs[output];
    if (++next_ % kCheckpointEvery == 0) checkpoints_[next_] = states_;
    return outputs;
}

Feed StreamRun::feedAt(size_t index) {
    const size_t start = index - stream_->stepOf(index);
    if (next_ <= start || next_ > index) std::tie(next_, states_) = std::pair(start, States());
    if (const auto later = checkpoints_.upper_bound(index);
        later != checkpoints_.begin() && std::prev(later)->first > next_)
        std::tie(next_, states_) = *std::prev(later);
    while (next_ < index) advance();
    return nextFeed();
}

std::vector<Tensor> StreamRun::answersAt(size_t index) {
    feedAt(index);
    std::vector<Tensor> outputs = advance();
    for (const auto& [input, output] : stream_->feedback) outputs[output] = {};
    return outputs;
}

}  // namespace ql
