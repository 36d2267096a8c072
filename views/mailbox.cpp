#include "views/mailbox.h"

#include <QCoreApplication>

namespace ql {

void Mailbox::post(std::function<void()> action) {
    const std::scoped_lock lock(mutex_);
    actions_.push_back(std::move(action));
    QCoreApplication::postEvent(this, new QEvent(QEvent::User));
}

void Mailbox::customEvent(QEvent* /*event*/) {
    std::unique_lock lock(mutex_);
    const std::function<void()> action = std::move(actions_.front());
    actions_.pop_front();
    lock.unlock();
    action();
}

}  // namespace ql
