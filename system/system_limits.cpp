#include "kernels/system_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "kernels/error.h"

namespace ql {
namespace {

using Folder = std::filesystem::path;

/// The folders of the process's control group and of those around it, in either version of their files.
std::vector<Folder> controlGroups(const std::string& controller, const Folder& root) {
    std::vector<Folder> folders;
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const size_t first = line.find(':') + 1;
        const size_t second = line.find(':', first);
        const std::string controllers = line.substr(first, second - first);
        if (!controllers.empty() &&
            formatted(",{},", controllers).find(formatted(",{},", controller)) == std::string::npos)
            continue;
        Folder folder = root / "sys/fs/cgroup" / controllers;
        for (const auto& part : Folder(line.substr(second + 1))) folders.push_back(folder /= part.relative_path());
    }
    return folders;
}

uint64_t containerLimit() {
    uint64_t least = UINT64_MAX;
    for (const Folder& folder : controlGroups("memory", "/"))
        for (const char* name : {"memory.max", "memory.limit_in_bytes"})
            if (uint64_t bytes = 0; std::ifstream(folder / name) >> bytes) least = std::min(least, bytes);
    return least;
}

uint64_t findLimit() {
    const char* given = std::getenv("QUANTLENS_MEMORY_MB");
    rlimit data{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &data);
    if (given == nullptr || *given == 0)
        return std::min<uint64_t>({static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                                   containerLimit(), data.rlim_cur}) /
               10 * 9;
    const uint32_t megabytes = numberIn<uint32_t>(given).value_or(0);
    require(megabytes > 0, "QUANTLENS_MEMORY_MB is '{}', not a whole number of megabytes", given);
    return uint64_t{megabytes} * 1'000'000;
}

}  // namespace

uint64_t memoryLimit() {
    static const uint64_t kLimit = findLimit();
    return kLimit;
}

std::optional<int> coreQuota(const Folder& root) {
    std::optional<int> least;
    for (const Folder& folder : controlGroups("cpu", root)) {
        int64_t quota = 0;  // in microseconds of each period; without a limit, the files say max or -1
        int64_t period = 0;
        if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
            std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
            std::ifstream(folder / "cpu.cfs_period_us") >> period;
        }
        if (quota > 0 && period > 0)
            least = std::min<int64_t>(least.value_or(INT32_MAX), (quota + period - 1) / period);
    }
    return least;
}

}  // namespace ql
