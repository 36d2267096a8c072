#include "views/background.h"

#include "kernels/parallel.h"

namespace ql {

void Background::start(std::function<Delivery()> work) {
    pool_.start([this, serial = ++newest_, work = std::move(work)] {
        if (serial != newest_) return;
        setThreadCount(1);  // the team is the engine's
        QMetaObject::invokeMethod(
            this,
            [this, serial, deliver = work()] {
                if (serial != newest_) return;
                delivered_ = serial;
                deliver();
            },
            Qt::QueuedConnection);
    });
}

}  // namespace ql
