#pragma once

#include "core/samples/samples.h"
#include "kernels/device/device.h"

namespace ql {

/// Prefetches feeds to a device: while the caller runs one feed, another thread uploads the large inputs of the next.
/// Without a device, the queue simply reads each feed when it is taken.
class FeedQueue {
public:
    struct Item {
        size_t index = 0;
        Feed feed;  // every input, in CPU memory
        /// Waits for the upload, and returns the feed with the uploaded inputs replaced by their copies on the device.
        Pending<Feed> placed;
    };

    /// After take(i), the queue prefetches feed i + `stride`. Any other feed can be taken too, but comes in CPU memory.
    /// `device` may be null.
    FeedQueue(Samples samples, std::shared_ptr<Device> device, size_t stride = 1)
        : samples_(std::move(samples)), device_(std::move(device)), stride_(stride) {}

    Item take(size_t index);

private:
    Item startUpload(size_t index);

    Samples samples_;
    std::shared_ptr<Device> device_;
    size_t stride_;
    Item next_;
};

}  // namespace ql
