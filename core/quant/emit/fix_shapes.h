#pragma once

#include "core/model/dimensions.h"
#include "core/samples/samples.h"

namespace ql {

/// Gives the open dimensions of the inputs that `dims` names those fixed sizes, and infers the other tensors' shapes
/// again.
void fixDimensions(Model& model, const DimensionSizes& dims);

/// Gives every open dimension of the inputs a fixed size: from `dims` by its name, or else from the first feed of
/// `samples`. Returns a description of the new shapes for the user, or an empty string if no dimension was open.
std::string fixShapes(Model& model, const DimensionSizes& dims, const Samples* samples);

}  // namespace ql
