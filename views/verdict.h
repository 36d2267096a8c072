#pragma once
// What the status bar says of a recipe.

#include "views/snapshot.h"

namespace ql {

/// Returns one line: what the recipe does to the task's own measure, the size of its file, and its speed. While
/// nothing is quantized, the line says what to do next.
QString verdictOn(const Snapshot& snapshot);

/// Returns all the other figures, one on each line.
QString detailsOn(const Snapshot& snapshot);

/// Returns the measured times, or says when there will be some.
QString timingOn(const Snapshot& snapshot);

}  // namespace ql
