// The fields of a recipe's file that say where the model and the samples are, and how those are read.
#pragma once

#include "core/quant/recipe/recipe.h"
#include "core/support/json_fields.h"

namespace ql {

/// Paths in the JSON are relative to `folder`.
void writeSampleFields(const Recipe& recipe, const Path& folder, Fields::Json& json);
void readSampleFields(Fields& fields, const Path& folder, Recipe& recipe);

}  // namespace ql
