#pragma once

#include "core/analysis/model_sizes.h"
#include "core/project/project.h"

namespace ql {

/// Returns the sizes of the project's model as its run has shown them, if that recorded every tensor. Otherwise, if
/// the project has sizes for open dimensions, the model is run on one made-up feed of those sizes. Otherwise the sizes
/// are those that the file declares.
ModelSizes sizesOf(const Project& project, const Progress& progress);

/// Records every activation on the first of the project's samples, as many as tell their sizes and distributions. The
/// records are kept in its `run`.
void survey(Project& project, const Progress& progress);

}  // namespace ql
