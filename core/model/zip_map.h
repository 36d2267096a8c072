// A classifier from scikit-learn ends in a ZipMap, which turns each row of probabilities into a map from class to
// probability. Quantlens shows and scores such an output as the rows that it was made from.
#pragma once

#include "core/model/model.h"

namespace ql {

/// If a ZipMap makes this tensor and it is one of the model's outputs, returns the maps' keys as text, in the order of
/// the columns. Otherwise the result is empty.
std::vector<std::string> zipMapKeysOf(const Model& model, TensorId tensor);

}  // namespace ql
