#include "core/samples/feed_queue.h"

#include <future>

#include "kernels/device/driver.h"

namespace ql {

FeedQueue::Item FeedQueue::take(size_t index) {
    Item item = std::exchange(next_, {});
    if (!item.placed || item.index != index) {
        item = {index, samples_.read(index)};
        item.placed = [feed = item.feed] { return feed; };
    }
    if (device_ && index + stride_ < samples_.count) next_ = startUpload(index + stride_);
    return item;
}

FeedQueue::Item FeedQueue::startUpload(size_t index) {
    constexpr size_t kWorthAThread = 1 << 16;
    const Feed feed = samples_.read(index);
    Feed placed = feed;
    // Wide integers stay on the CPU, since they are indices and lengths that the CPU reads.
    for (Tensor& input : placed)
        if (fitsFloat32(input.type()) && input.byteSize() >= kWorthAThread)
            input = Tensor(input.type(), input.shape(), input.layout(), device_.get());
    const auto upload = [feed, placed] {
        for (size_t i = 0; i < feed.size(); ++i)
            if (Device* device = placed[i].device())
                device->driver().uploadAside(feed[i].data(), placed[i].data(), feed[i].byteSize());
        return placed;
    };
    const bool uploads = std::ranges::any_of(placed, [](const Tensor& input) { return input.device() != nullptr; });
    return {index, feed, [uploaded = std::async(uploads ? std::launch::async : std::launch::deferred, upload).share()] {
                return uploaded.get();
            }};
}

}  // namespace ql
