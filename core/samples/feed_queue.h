#pragma once

#include "core/samples/samples.h"
#include "kernels/device/device.h"

namespace ql {

/// Gives feeds in order. With a device, another thread uploads the next feed's large inputs while this feed runs.
class FeedQueue {
public:
    struct Item {
        size_t index = 0;
        Feed feed;             // on the CPU
        Pending<Feed> placed;  // the same, with what has been uploaded
    };

    /// It expects every `stride`th feed, and gives any other without having uploaded it.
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
