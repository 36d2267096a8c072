#pragma once

#include <condition_variable>
#include <thread>

#include "views/mailbox.h"

namespace ql {

/// Work that a view needs for itself, such as a layout, off the window's thread. The newest request wins.
class Background {
public:
    using Delivery = std::function<void()>;

    /// What `work` returns runs on the window's thread, unless a newer request has come. If it throws, `failed` is
    /// given the message there instead.
    void start(std::function<Delivery()> work, std::function<void(const std::string&)> failed);
    void drop() { delivered_ = ++newest_; }
    bool isBusy() const { return delivered_ != newest_; }

private:
    void serve(const std::stop_token& stop);

    uint64_t newest_ = 0, delivered_ = 0;  // on the window's thread only
    std::mutex mutex_;
    std::condition_variable_any arrived_;
    std::function<void()> next_;
    Mailbox mailbox_;
    std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};  // last, so that it ends first
};

}  // namespace ql
