#pragma once

#include "core/model/model.h"

namespace ql {

/// Replaces the RandomNormal and RandomUniform nodes (and their Like variants) with lookups in constant tables of
/// noise, so that the model and its exports get the same noise in every run and every runtime. Nodes inside a Loop or
/// Scan are kept, because each iteration needs new noise. Does nothing below opset 11. Returns whether any node was
/// replaced.
bool fixNoise(Model& model);

}  // namespace ql
