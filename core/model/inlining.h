#pragma once

#include "core/model/model.h"

namespace ql {

/// Replaces each call that has a body by the body's nodes. Returns whether there was any.
bool inlineFunctions(Model& model);

}  // namespace ql
