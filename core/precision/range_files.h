// The calibrated ranges by themselves, for tools that quantize the FP32 model on their own.
#pragma once

#include "core/precision/lower.h"

namespace ql {

/// Each float32 activation that the records hold: its range under the recipe, its scale and its zero point.
std::string rangesJson(const Model& model, const Recipe& recipe, const Records& records);

/// TensorRT's calibration cache: a header, then for each activation the float32 bits of its symmetric scale.
std::string tensorRtCache(const Model& model, const Recipe& recipe, const Records& records);

}  // namespace ql
