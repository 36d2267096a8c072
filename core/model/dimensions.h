#pragma once
// The dimensions of a model's inputs whose size the file leaves open.

#include "core/model/model.h"

namespace ql {

/// Sizes for open dimensions, by the names that dimensionName() gives.
using DimensionSizes = std::map<std::string, int64_t>;

/// Returns the name by which a user gives an open dimension a size: its symbol, or `axis 2` if it has none.
std::string dimensionName(const Dim& dim, size_t axis);

struct OpenDimension {
    std::string name;
    TensorId input;  // the first that has it
    size_t axis;
};

/// Lists each open dimension of the model's inputs once.
std::vector<OpenDimension> openDimensionsOf(const Model& model);

/// Returns those of the sizes that name an open dimension of this model, which may be one part of a pair.
DimensionSizes sizesFor(const Model& model, const DimensionSizes& sizes);

/// Throws if one of the names is not that of an open dimension.
void checkDimensionNames(const Model& model, const DimensionSizes& sizes);

/// Whether each value has the rank and the fixed sizes that its input declares.
bool fitsInputs(const Model& model, const Feed& feed);

/// Parses words of the form NAME=SIZE.
DimensionSizes parseDimensions(const std::vector<std::string>& words);

}  // namespace ql
