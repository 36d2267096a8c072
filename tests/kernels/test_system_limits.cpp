#include <QTemporaryDir>
#include <QTest>
#include <fstream>

#include "kernels/system_limits.h"

namespace ql::testing {

class TestSystemLimits : public QObject {
    Q_OBJECT

    /// -1 for none.
    static int quotaWith(const std::map<std::string, std::string>& files) {
        const QTemporaryDir home;
        const std::filesystem::path root = home.path().toStdString();
        for (const auto& [name, content] : files) {
            std::filesystem::create_directories((root / name).parent_path());
            std::ofstream(root / name) << content << '\n';
        }
        return coreQuota(root).value_or(-1);
    }

private slots:
    void theTightestQuotaAroundTheProcessCounts() {
        QCOMPARE(quotaWith({{"proc/self/cgroup", "0::/outer/inner"},
                            {"sys/fs/cgroup/outer/cpu.max", "250000 100000"},
                            {"sys/fs/cgroup/outer/inner/cpu.max", "800000 100000"},
                            {"sys/fs/cgroup/other/cpu.max", "100000 100000"}}),
                 3);
        QCOMPARE(quotaWith({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}), -1);
        QCOMPARE(quotaWith({}), -1);
    }

    void theFirstVersionOfControlGroupsIsReadToo() {
        for (const auto& [quota, cores] : {std::pair("50000", 1), {"-1", -1}})
            QCOMPARE(quotaWith({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/job"},
                                {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", quota},
                                {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000"}}),
                     cores);
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestSystemLimits)
#include "test_system_limits.moc"
