#include <QTest>
#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <vector>

#include "kernels/parallel.h"

using namespace ql;

class TestParallel : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() {
        QTest::addColumn<int>("threads");
        for (const int threads : {1, 2, 5, 300}) QTest::addRow("%d threads", threads) << threads;
    }

    void init() {
        QFETCH_GLOBAL(const int, threads);
        setThreadCount(threads);
    }

    void eachIndexIsVisitedOnce() {
        for (const auto loop : {parallelFor, parallelForBalanced}) {
            for (const int64_t count : {0, 1, 7, 1000}) {
                std::vector<std::atomic<int>> visits(count);
                loop(count, 2, [&](int64_t first, int64_t last) {
                    for (int64_t i = first; i < last; ++i) ++visits[i];
                });
                QCOMPARE(std::count(visits.begin(), visits.end(), 1), count);
            }
        }
    }

    void anInnerLoopIsOneRange() {
        const int threads = threadCount();
        std::atomic<int> wholeRanges = 0;
        parallelFor(threads, 1, [&](int64_t, int64_t) {
            parallelFor(100, 1, [&](int64_t first, int64_t last) {
                if (last - first == 100 && threadCount() == threads) ++wholeRanges;
            });
        });
        QCOMPARE(wholeRanges.load(), threads);
        QVERIFY(!isInParallel());
    }

    void anExceptionReachesTheCaller() {
        const auto failAtEnd = [](int64_t, int64_t last) {
            if (last == 1000) throw std::range_error("the last range");
        };
        QVERIFY_THROWS_EXCEPTION(std::range_error, parallelFor(1000, 1, failAtEnd));
        QVERIFY(!isInParallel());
    }
};

QTEST_APPLESS_MAIN(TestParallel)
#include "test_parallel.moc"
