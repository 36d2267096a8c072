#pragma once

#include <QObject>
#include <QThreadPool>

namespace ql {

/// Work that a view needs for itself, such as a layout, off the window's thread. The newest request wins.
class Background : public QObject {
public:
    using Delivery = std::function<void()>;

    Background() { pool_.setMaxThreadCount(1); }

    /// `work` must not throw. What it returns runs on the window's thread, unless a newer request has come.
    void start(std::function<Delivery()> work);
    void drop() { delivered_ = ++newest_; }
    bool isBusy() const { return delivered_ != newest_; }

private:
    std::atomic<uint64_t> newest_ = 0;
    uint64_t delivered_ = 0;
    QThreadPool pool_;  // last, so that its thread ends first
};

}  // namespace ql
