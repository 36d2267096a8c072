// A copy of a model in which each name holds its node's id. A runtime builds its kernels' names from these, so missing
// and repeated names in the original do no harm.
#pragma once

#include "core/deploy/runtime.h"

namespace ql {

/// It computes the same, in the kernels that the runtime would make of the original. Inputs keep their names.
Model taggedModel(Model model, Runtime runtime);

/// The name that a node has in that copy. Its outputs' names start with it.
std::string tagOf(NodeId id);
/// The nodes of the original whose tags a name holds, in order.
std::vector<NodeId> tagsIn(const Model& model, std::string_view name);
/// With the nodes' labels in place of their tags.
std::string withoutTags(const Model& model, std::string message);

}  // namespace ql
