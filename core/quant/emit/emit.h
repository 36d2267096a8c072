// The last stage of the quantizer: writing the decisions and the solution into an ordinary ONNX graph.
#pragma once

#include "core/quant/plan/draft.h"
#include "core/quant/solve/solution.h"

namespace ql {

/// Finishes the draft's plan, and moves it out. It never runs the model on samples, and so is quick.
Plan emitPlan(Draft& draft, const Solution& solution);

}  // namespace ql
