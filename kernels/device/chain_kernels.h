#pragma once

#include <string>
#include <unordered_map>

#include "kernels/device/driver.h"

namespace ql::device {

/// Generates a kernel for each form of element-wise program that a device meets, and keeps it. A form is the functions,
/// the types and the kinds of broadcasting. Sizes and constants are arguments, so they need no new kernel.
class ChainKernels {
public:
    /// Turns a kernel's source into what Driver::load() takes, or throws. Without one, programs are interpreted.
    std::function<std::string(const std::string& source)> compiler;
    /// Smaller programs are interpreted, since their time is that of the launch.
    int64_t leastCount = 1 << 15;

    /// False if the task has no kernel, and is to be interpreted.
    bool launch(const ProgramTask& task, Driver& driver);

    /// Why the last kernel that could not be compiled or loaded was not; empty if all were.
    const std::string& problem() const { return problem_; }

private:
    std::unordered_map<std::string, ChainKernel> kernels_;  // by form; empty where none could be made
    std::string problem_;
};

}  // namespace ql::device
