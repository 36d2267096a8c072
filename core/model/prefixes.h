// Prefixes that a training wrapper put before every weight's name, such as `module.`.
#pragma once

#include "core/model/model.h"

namespace ql {

/// The known wrappers' prefixes that all named parameters start with, joined; empty if there is none.
std::string wrapperPrefix(const Model& model);
/// The name after any known wrappers' prefixes.
std::string_view withoutWrappers(std::string_view name);
/// Renames the weights that start with `prefix`, or for `auto`, with the wrapper prefix. Refuses a collision, and a
/// typed prefix that no weight has. Returns how many were renamed.
int64_t stripPrefix(Model& model, const std::string& prefix);

}  // namespace ql
