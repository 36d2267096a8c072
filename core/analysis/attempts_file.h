// A history, kept in its recipe's file under "attempts".
#pragma once

#include "core/analysis/attempts.h"

namespace ql {

/// As one JSON object.
std::string attemptText(const Attempt& attempt);

void saveRecipe(const Recipe& recipe, const History& history, const Path& path);
/// Of a file that loadRecipe() has read.
History loadHistory(const Path& path);

}  // namespace ql
