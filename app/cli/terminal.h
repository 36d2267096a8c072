#pragma once

#include "core/support/progress.h"
#include "core/support/time_left.h"

namespace ql::cli {

/// Results go to standard output; progress, warnings and errors to standard error. Ctrl+C cancels, and a second ends
/// the program.
class Terminal {
public:
    Terminal();

    Progress progress();
    void error(const std::string& message);

    /// False, after saying so, if standard output could not take it.
    bool print(const std::string& report);
    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    void clearLine();

    TimeLeft timeLeft_;
    bool isInteractive_;
    bool showsProgress_ = false;
    std::vector<std::string> warnings_;
};

}  // namespace ql::cli
