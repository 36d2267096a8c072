// The samples and the metrics that code references stand for (see code_reference.h).
#pragma once

#include <set>

#include "core/metrics/user_metric.h"
#include "core/samples/given_arrays.h"

namespace ql {

class Channel;

/// A script can do anything, and a recipe may come from a stranger. So a script is run only after a front has allowed
/// it, which the front does for the references that the user types or confirms. Only one thread at a time may use this.
class UserCode final : public ArraySupplier {
public:
    explicit UserCode(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

    /// Ignores a path that is no script reference.
    void allow(const Path& reference);
    bool isAllowed(const Path& reference) const;

    GivenArrays arraysFor(const Path& reference, size_t limit, const Progress& progress) override;
    std::shared_ptr<UserMetric> metricFor(const Path& reference, const Progress& progress);
    /// Drops what was read or loaded for the reference, so that its next use starts afresh.
    void forget(const Path& reference);

private:
    struct Source;

    /// Returns the name by which the Python side knows the reference. Throws unless it is allowed.
    std::string checkedName(const Path& reference) const;
    void readOn(const std::string& name, Source& source, size_t limit, const Progress& progress);

    std::shared_ptr<Channel> channel_;
    std::set<std::string> allowed_;
    std::map<std::string, std::shared_ptr<Source>> sources_;
    std::map<std::string, std::shared_ptr<UserMetric>> metrics_;
    size_t sourcesOpened_ = 0;
};

}  // namespace ql
