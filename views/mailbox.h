#pragma once

#include <QObject>
#include <deque>
#include <functional>
#include <mutex>

namespace ql {

/// Runs what any thread posts on the window's thread, in order. Qt's queued calls would do, but ThreadSanitizer cannot
/// see their locks.
class Mailbox : public QObject {
public:
    void post(std::function<void()> action);

protected:
    void customEvent(QEvent* event) override;

private:
    std::mutex mutex_;
    std::deque<std::function<void()>> actions_;
};

}  // namespace ql
