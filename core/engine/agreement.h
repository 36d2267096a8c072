// Whether a device and the CPU computed the same step from the same inputs. Comparing whole runs could not tell: one
// value that rounds to the other level changes everything after it.
#pragma once

#include "core/engine/plan.h"

namespace ql {

/// How far two correct results may lie apart.
struct Leeway {
    double leastDecibels = HUGE_VAL;  // of floats
    double leastPower = 0;            // the mean square that the SQNR is taken against, if the result's own is less
    bool mayJump = false;             // it rounds or compares what it computed, so a few values may fall either way
    double mostLevels = 0;            // by which those few may differ, if they are integers
};

/// `inputs` are on the CPU.
Leeway leewayOf(const Model& model, const Step& step, const std::vector<Tensor>& inputs, bool allowsTf32);

/// Empty if they agree; else a phrase that says how `got` differs. `expected` is on the CPU.
std::string disagreement(const Tensor& expected, const Tensor& got, const Leeway& leeway);

}  // namespace ql
