// Makes a copy of a model in which the name of each node, and of its outputs, contains a tag with the node's id.
// Runtimes build their kernels' names from these names, so a kernel can be traced to its node even if the original has
// missing or repeated names.
#pragma once

#include "core/deploy/runtime.h"

namespace ql {

/// Returns the tagged copy. It computes the same results as the original, and `runtime` chooses the same kernels for
/// it. The model's inputs keep their names.
Model taggedModel(Model model, Runtime runtime);

/// Returns the node's name in the tagged copy. The names of the node's outputs start with this tag.
std::string tagOf(NodeId id);
/// Returns the nodes of the original model whose tags occur in `name`, in order of occurrence.
std::vector<NodeId> tagsIn(const Model& model, std::string_view name);
/// Returns `message` with each tag replaced by its node's label.
std::string withoutTags(const Model& model, std::string message);

}  // namespace ql
