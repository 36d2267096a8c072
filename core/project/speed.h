#pragma once

#include "core/project/project.h"

namespace ql {

/// Whether timeInRuntime() applies, and is quick enough to be called unasked: the plan is for a runtime on this CPU,
/// the model is of moderate size, and there are samples.
bool isQuickToTime(const Project& project, const Plan& plan);

/// Times the source and the plan's graph on the first feed, in the target's runtime, in a helper process. Returns
/// nothing if the runtime is missing or refuses either.
std::optional<Timing> timeInRuntime(const Project& project, const Plan& plan, const Progress& progress);

}  // namespace ql
