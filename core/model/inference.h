#pragma once

#include "core/model/model.h"

namespace ql {

/// Completes each tensor's type and shape, as far as they can be known. Never fails.
void inferTypes(Model& model);

}  // namespace ql
