#pragma once

#include "core/model/model.h"

namespace ql {

/// Has the nodes that draw noise read it from a table, so that the model and its exports get the same noise in every
/// run and every runtime. Those inside a loop, which must draw anew each time, stay. Returns whether there was any.
bool fixNoise(Model& model);

}  // namespace ql
