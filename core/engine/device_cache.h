#pragma once

#include "core/support/files.h"
#include "kernels/device/checks.h"

namespace ql {

/// An on-disk cache of compiled kernels and of check results, for one combination of GPU, driver and Quantlens build.
/// Everything in it can be computed again, so failing to read or write a file is not an error.
class DeviceCache {
public:
    /// `identity` must describe everything that the entries depend on; each identity gets its own folder under `root`.
    /// The folders of other identities are removed once they have been unused for 30 days. An empty `root` disables the
    /// cache.
    DeviceCache(const Path& root, std::string_view identity);

    /// Returns the compiled binary of a kernel's source. Calls `compile` only if no binary is stored yet.
    std::string binaryOf(const std::string& source, const std::function<std::string()>& compile) const;

    /// Returns the start-up checks that failed, which may be none. Returns std::nullopt if no results are stored.
    std::optional<std::vector<KernelCheck>> failedChecks() const;
    /// Stores the results of the start-up checks. Stores nothing if a check threw, since that failure may be temporary.
    void storeChecks(const std::vector<KernelCheck>& checks) const;

    /// The keys of the steps whose results agreed with the CPU's on a first feed (see FirstFeedCheck).
    std::set<std::string> agreedSteps() const;
    void addAgreedSteps(const std::vector<std::string>& keys) const;

private:
    std::optional<std::string> read(const std::string& name) const;
    void write(const std::string& name, const std::string& bytes) const;

    Path folder_;
};

}  // namespace ql
