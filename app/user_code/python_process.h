#pragma once

#include "core/user_code/user_code.h"

namespace ql {

/// Returns user code that runs in a process of this Python program, which needs NumPy but not Quantlens. If `python` is
/// empty, it is the one that QUANTLENS_PYTHON names, or else python3. The process starts when it is first needed.
std::shared_ptr<UserCode> userCodeInProcessOf(const std::string& python);

}  // namespace ql
