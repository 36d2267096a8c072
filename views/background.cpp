#include "views/background.h"

#include "kernels/parallel.h"

namespace ql {

void Background::start(std::function<Delivery()> work) {
    const std::scoped_lock lock(mutex_);
    next_ = [this, serial = ++newest_, work = std::move(work)] {
        mailbox_.post([this, serial, deliver = work()] {
            if (serial != newest_) return;
            delivered_ = serial;
            deliver();
        });
    };
    arrived_.notify_one();
}

void Background::serve(const std::stop_token& stop) {
    setThreadCount(1);  // the team is the engine's
    std::unique_lock lock(mutex_);
    while (arrived_.wait(lock, stop, [this] { return next_ != nullptr; }) && !stop.stop_requested()) {
        std::function<void()> work = std::exchange(next_, {});
        lock.unlock();
        std::exchange(work, {})();
        lock.lock();
    }
}

}  // namespace ql
