// Running a model's file once in a runtime, in the helper program, where a crash does no harm.
#pragma once

#include "core/deploy/runtime.h"
#include "core/support/isolation.h"

namespace ql {

struct TrialRun {
    std::string version;          // of the runtime; empty if its library does not load
    std::string refusal;          // why the file did not load or run; empty if it did
    std::vector<Tensor> outputs;  // one for each of the model's; invalid for those that hold no numbers
};

/// `file` holds `model`, in about so many bytes. Without a feed, it is only loaded.
TrialRun tryInRuntime(Runtime runtime, const Model& model, const Path& file, uint64_t bytes,
                      const std::vector<Tensor>* feed);

extern const IsolatedTask kTryInRuntime;

}  // namespace ql
