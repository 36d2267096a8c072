// The calibrated ranges by themselves, for tools that quantize the FP32 model on their own.
#pragma once

#include "core/planner/planner.h"

namespace ql {

/// Each float32 activation that the records hold: its range, its scale and its zero point. Those that the export
/// quantizes have the export's own.
std::string rangesJson(const Plan& plan, const Records& records);

/// TensorRT's calibration cache: a header, then for each activation the float32 bits of its symmetric scale. Those are
/// the scales of the recipe's export with symmetric activations.
std::string tensorRtCache(const Plan& plan, Planner& planner);

}  // namespace ql
