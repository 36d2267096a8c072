// Runs a model file once in a runtime. The run happens in the helper process, so a crash does no harm.
#pragma once

#include "core/deploy/runtime.h"
#include "core/support/isolation.h"

namespace ql {

struct TrialRun {
    std::string version;          // the runtime's version; empty if its library does not load
    std::string refusal;          // why the file failed to load or run; empty on success
    std::vector<Tensor> outputs;  // one for each model output; invalid for outputs that are not numeric
    double milliseconds = 0;      // the median time of a run, if it was timed
};

/// Loads `file`, which must hold `model`, and runs it on `feed`. If `feed` is null, the file is only loaded. `bytes` is
/// the model's approximate size, from which the time limit is set. With `isTimed`, it goes on running for a
/// moment.
TrialRun tryInRuntime(Runtime runtime, const Model& model, const Path& file, uint64_t bytes,
                      const std::vector<Tensor>* feed, const Progress& progress, bool isTimed = false);

/// The helper process's side of tryInRuntime().
extern const IsolatedTask kTryInRuntime;

}  // namespace ql
