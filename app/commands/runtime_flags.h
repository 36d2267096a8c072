#pragma once

#include "app/commands/command.h"
#include "core/deploy/runtime.h"

namespace ql::cli {

/// The runtime that an export is measured in, and its library.
class RuntimeFlags {
public:
    explicit RuntimeFlags(bool allowsGenai = false) : allowsGenai_(allowsGenai) {}

    void declare(std::vector<Option>& options);
    bool isGiven() const { return !(name_ + libraries_[0] + libraries_[1]).empty(); }
    /// The one that is named, or whose library is; or else the target's. An error if it does not load.
    RuntimeChoice open(Target target) const;

private:
    bool allowsGenai_;
    std::string name_;
    std::array<std::string, kRuntimeNames.size()> libraries_;
};

}  // namespace ql::cli
