// Which outputs hold a score for each class.
#pragma once

#include "core/model/model.h"

namespace ql {

/// [samples, classes], perhaps with axes of 1 after it.
bool holdsClassScores(const Shape& shape);

/// By its name, or by the normalisation that makes it.
bool isEmbedding(const Model& model, TensorId output);

/// Of the first output that is declared as class scores; 0 if there is none.
int64_t declaredClasses(const Model& model);

}  // namespace ql
