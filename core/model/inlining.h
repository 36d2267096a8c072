#pragma once

#include "core/model/model.h"

namespace ql {

/// Replaces each node that has a function body with the nodes of that body. Returns whether any node was replaced.
bool inlineFunctions(Model& model);

}  // namespace ql
