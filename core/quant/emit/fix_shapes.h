#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Gives every open dimension of the inputs a size: from `dims`, by its name, or else from the first feed. Returns a
/// sentence that says what was fixed; empty if nothing was open.
std::string fixShapes(Model& model, const std::map<std::string, int64_t>& dims, const Samples* samples);

}  // namespace ql
