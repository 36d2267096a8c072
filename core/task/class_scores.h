// Recognises the model outputs that hold a score for each class.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Whether the shape is [samples, classes] with at least two classes. Trailing axes of size 1 are allowed.
bool holdsClassScores(const Shape& shape);

/// Guesses whether an output is an embedding rather than class scores: its name contains a word such as "embed" or
/// "hidden", or an LpNormalization produces it.
bool isEmbedding(const Model& model, TensorId output);

/// Returns the number of classes of the first float output whose static shape fits class scores and that is not an
/// embedding. Returns 0 if there is no such output.
int64_t declaredClasses(const Model& model);

}  // namespace ql
