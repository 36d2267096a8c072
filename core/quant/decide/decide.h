// The first stage of the quantizer: a precision for each node, and a range for each quantized activation.
#pragma once

#include "core/quant/decide/measurements.h"
#include "core/quant/plan/draft.h"

namespace ql {

/// Fills in the draft's decisions and ranges, and prepares its graph for them: it raises the opset, and folds constants
/// into the weights that will be quantized. It never runs the model on samples. If no node changes its precision, the
/// graph is left as it is.
void decide(Draft& draft, const Measurements& measurements);

/// Refuses the recipe if some node would get a precision that the recipe's target does not run.
void requireSupported(const Recipe& recipe, const IdVector<NodeId, Decision>& decisions);

}  // namespace ql
