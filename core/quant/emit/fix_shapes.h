#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Gives every dynamic dimension of the inputs a fixed size: from `dims` by its name, or else from the first feed of
/// `samples`. Returns a description of the new shapes for the user, or an empty string if no dimension was dynamic.
std::string fixShapes(Model& model, const std::map<std::string, int64_t>& dims, const Samples* samples);

}  // namespace ql
