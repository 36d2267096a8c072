#include <QTest>

#include "views/background.h"

namespace ql::testing {

class TestBackground : public QObject {
    Q_OBJECT

private slots:
    void aFailureIsDeliveredAndTheNextRequestRuns() {
        Background background;
        std::string message;
        const auto failed = [&](const std::string& words) { message = words; };
        background.start([]() -> Background::Delivery { throw std::bad_alloc(); }, failed);
        QTRY_VERIFY(message.find("memory") != std::string::npos);

        bool isDelivered = false;
        background.start([&]() -> Background::Delivery { return [&] { isDelivered = true; }; }, failed);
        QTRY_VERIFY(isDelivered);
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestBackground)
#include "test_background.moc"
