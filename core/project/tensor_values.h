#pragma once

#include "core/project/open_model.h"
#include "core/project/project.h"

namespace ql {

/// A weight, or one kept feed's value of an activation.
struct TensorValues {
    TensorId tensor;
    uint64_t feed = 0;
    Tensor values;        // plain; invalid if there are none
    TensorRecord record;  // of a weight
    std::string problem;
};

/// Reads a weight from the model, or an activation from the capture of the project's run. If there are no values, the
/// result says why.
TensorValues readValues(const Project& project, const OpenModel& open, TensorId tensor, uint64_t feed);

}  // namespace ql
