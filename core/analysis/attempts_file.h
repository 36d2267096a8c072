// Saves and loads a history, which is stored in the recipe's JSON file under the key "attempts".
#pragma once

#include "core/analysis/attempts.h"

namespace ql {

/// Serializes the attempt as one JSON object on a single line.
std::string attemptText(const Attempt& attempt);

void saveRecipe(const Recipe& recipe, const History& history, const Path& path);
/// Reads the history from a recipe file, which loadRecipe() must already have accepted. The history is empty if the
/// file has no attempts.
History loadHistory(const Path& path);

}  // namespace ql
