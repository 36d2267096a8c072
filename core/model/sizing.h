// Finds values that are rounded to whole numbers and then determine a tensor's size, such as the durations in a speech
// model.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the Ceil, Floor and Round nodes of the main graph that round such values.
std::vector<NodeId> sizingRoundings(const Model& model);

/// Marks the nodes from sizingRoundings() and all nodes upstream of them. The search stops at Shape and Size nodes,
/// which do not read their input's values.
IdVector<NodeId, bool> nodesThatSetSizes(const Model& model);

}  // namespace ql
