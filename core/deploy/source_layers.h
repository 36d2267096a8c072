#pragma once

#include "core/engine/session.h"

namespace ql {

/// For each node of an export, the layer of its source that it computes or was added for, as the head of a fused
/// group; invalid where that cannot be told. A conversion serves the quantized layer beside it. Both models have their
/// functions inlined.
IdVector<NodeId, NodeId> sourceLayersOf(const Model& source, const Model& exported, const Engine& engine);

}  // namespace ql
