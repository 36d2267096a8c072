// Decides whether a device and the CPU agree on the result of one step, given the same inputs. Comparing whole runs
// would not work: a single value that rounds to a neighbouring quantization level changes everything after it.
#pragma once

#include "core/engine/plan.h"

namespace ql {

/// The tolerance of one step: how far two correct results may differ.
struct StepTolerance {
    /// The lowest acceptable SQNR of a float result.
    double leastDecibels = HUGE_VAL;
    /// A floor for the signal's mean square in that SQNR, for results that are close to zero by cancellation.
    double leastPower = 0;
    /// The step rounds or compares values that it computed, so a few results (1%, or two) may fall on either side of a
    /// threshold.
    bool isDiscontinuous = false;
    /// How many levels those few results may differ by, if they are integers.
    double mostLevels = 0;
};

/// Returns the tolerance that suits the step's operators and types. `inputs` must be on the CPU.
StepTolerance toleranceOf(const Model& model, const Step& step, const std::vector<Tensor>& inputs, bool allowsTf32);

/// Returns a phrase that says how `got` differs from `expected`, or an empty string if they agree within `tolerance`.
/// `expected` must be on the CPU.
std::string disagreement(const Tensor& expected, const Tensor& got, const StepTolerance& tolerance);

}  // namespace ql
