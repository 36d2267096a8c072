#include <QSignalSpy>
#include <QTest>
#include <latch>

#include "views/jobs.h"

namespace ql::testing {

class TestJobs : public QObject {
    Q_OBJECT

private slots:
    void aFailureIsDeliveredAndTheNextJobRuns() {
        Jobs jobs(Jobs::Cores::One);
        QSignalSpy failures(&jobs, &Jobs::failed);
        jobs.start(Lane::Draw, {}, [](const Jobs::Context&) { throw std::bad_alloc(); });
        QTRY_COMPARE(failures.size(), 1);
        QVERIFY(failures[0][0].toString().contains("memory"));

        bool isDelivered = false;
        jobs.start(Lane::Draw, {}, [&](const Jobs::Context& job) { job.post([&] { isDelivered = true; }); });
        QTRY_VERIFY(isDelivered);
    }

    void aReplacedJobDeliversNothing() {
        std::latch started(1);
        QStringList delivered;
        Jobs jobs(Jobs::Cores::One);
        jobs.start(Lane::Draw, {}, [&](const Jobs::Context& job) {
            started.count_down();
            while (!job.progress.cancelled()) std::this_thread::yield();
            job.post([&] { delivered << "old"; });
        });
        started.wait();
        jobs.start(Lane::Draw, {}, [&](const Jobs::Context& job) { job.post([&] { delivered << "new"; }); });
        QTRY_VERIFY(!jobs.isBusy());
        QCOMPARE(delivered, QStringList{"new"});
    }

    void aShortJobRunsInsideALongOne() {
        std::latch started(1);
        bool hasShortRun = false;  // on the jobs' thread only
        QStringList delivered;
        Jobs jobs(Jobs::Cores::One);
        jobs.start(Lane::Run, {}, [&](const Jobs::Context& job) {
            started.count_down();
            while (!hasShortRun) job.progress.stopIfCancelled();
            job.post([&] { delivered << "long"; });
        });
        started.wait();
        jobs.start(Lane::Values, {}, [&](const Jobs::Context& job) {
            hasShortRun = true;
            job.post([&] { delivered << "short"; });
        });
        QTRY_COMPARE(delivered, (QStringList{"short", "long"}));
    }

    void anExportPassesASearchButBlocksNoEditAndCanBeCancelled() {
        std::latch searches(1);
        std::latch exports(1);
        QStringList delivered;
        Jobs jobs(Jobs::Cores::One);
        const auto untilCancelled = [](std::latch& started) {
            return [&started](const Jobs::Context& job) {
                started.count_down();
                while (true) job.progress.stopIfCancelled();
            };
        };
        jobs.start(Lane::Search, {}, untilCancelled(searches));
        searches.wait();
        jobs.start(Lane::Export, {}, untilCancelled(exports));
        exports.wait();
        jobs.start(Lane::Quantize, {}, [&](const Jobs::Context& job) { job.post([&] { delivered << "edit"; }); });
        QTRY_COMPARE(delivered, QStringList{"edit"});
        QVERIFY(jobs.isBusy(Lane::Export) && jobs.isBusy(Lane::Search));
        jobs.cancel();
        QTRY_VERIFY(!jobs.isBusy());
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestJobs)
#include "test_jobs.moc"
