#include "kernels/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "kernels/error.h"

namespace ql {
namespace {

/// The least limit of the process's control group and of those around it, in either version of their files.
uint64_t containerLimit() {
    uint64_t least = UINT64_MAX;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const bool isUnified = line.starts_with("0::");
        if (!isUnified && line.find(":memory:") == std::string::npos) continue;
        std::filesystem::path folder = isUnified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
        for (const auto& part : std::filesystem::path(line.substr(line.find(':', line.find(':') + 1) + 1))) {
            folder /= part.relative_path();
            uint64_t bytes = 0;
            if (std::ifstream(folder / (isUnified ? "memory.max" : "memory.limit_in_bytes")) >> bytes)
                least = std::min(least, bytes);
        }
    }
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
    require(megabytes > 0, "QUANTLENS_MEMORY_MB is '", given, "', not a whole number of megabytes");
    return uint64_t{megabytes} * 1'000'000;
}

}  // namespace

uint64_t memoryLimit() {
    static const uint64_t kLimit = findLimit();
    return kLimit;
}

}  // namespace ql
