// Handles the prefixes that a training wrapper puts before every weight's name, such as `module.`.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the run of known wrapper prefixes that all named parameters start with, or an empty string if there is none.
std::string wrapperPrefix(const Model& model);
/// Returns the name without any known wrapper prefixes at its start.
std::string_view withoutWrappers(std::string_view name);
/// Removes `prefix` from the name of each weight that starts with it; the prefix `auto` stands for wrapperPrefix().
/// Throws if a new name would collide with another tensor's, or if no weight has an explicitly given prefix. Returns
/// the number of weights renamed.
int64_t stripPrefix(Model& model, const std::string& prefix);

}  // namespace ql
