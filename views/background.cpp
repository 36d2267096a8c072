#include "views/background.h"

#include "kernels/error.h"
#include "kernels/parallel.h"

namespace ql {

void Background::start(std::function<Delivery()> work, std::function<void(const std::string&)> failed) {
    const std::scoped_lock lock(mutex_);
    next_ = [this, serial = ++newest_, work = std::move(work), failed = std::move(failed)] {
        Delivery deliver;
        try {
            deliver = work();
        } catch (const std::exception& failure) {
            deliver = [failed, message = messageOf(failure)] { failed(message); };
        }
        mailbox_.post([this, serial, deliver = std::move(deliver)] {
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
