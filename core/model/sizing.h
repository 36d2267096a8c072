// Values that are rounded to whole numbers and then set a tensor's size, as a speech model's durations do.
#pragma once

#include "core/model/model.h"

namespace ql {

/// The nodes of the main graph that round such values.
std::vector<NodeId> sizingRoundings(const Model& model);

/// Those nodes, and all that compute their inputs' values.
IdVector<NodeId, bool> nodesThatSetSizes(const Model& model);

}  // namespace ql
