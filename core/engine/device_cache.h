#pragma once

#include "core/support/files.h"
#include "kernels/device/checks.h"

namespace ql {

/// What earlier commands have compiled for, and found out about, one GPU with one driver and one build of Quantlens.
/// Everything in it can be made again, so a file that cannot be read or written is no error.
class DeviceCache {
public:
    /// `identity` holds all that the entries depend on. With an empty `root`, nothing is kept. The entries of other
    /// identities are removed when they have not been used for 30 days.
    DeviceCache(const Path& root, std::string_view identity);

    /// Calls `compile` only if this source has no stored binary.
    std::string binaryOf(const std::string& source, const std::function<std::string()>& compile) const;

    /// The start-up checks that failed; nothing if no verdict is stored.
    std::optional<std::vector<KernelCheck>> failedChecks() const;
    /// Stores no verdict if a check could not be run.
    void storeChecks(const std::vector<KernelCheck>& checks) const;

    /// The keys of the steps that agreed with the CPU on a first feed.
    std::set<std::string> agreedSteps() const;
    void addAgreedSteps(const std::vector<std::string>& keys) const;

private:
    std::optional<std::string> read(const std::string& name) const;
    void write(const std::string& name, const std::string& bytes) const;

    Path folder_;
};

}  // namespace ql
