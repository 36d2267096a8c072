#pragma once

#include "core/engine/session.h"

namespace ql {

/// Maps each node of an export to the source layer that it computes or was added for. A layer is identified by the head
/// node of its fused group, and the id is invalid if the layer cannot be determined. A Q, DQ or Cast is attributed to
/// the quantized layer next to it. Both models must have their functions inlined.
IdVector<NodeId, NodeId> sourceLayersOf(const Model& source, const Model& exported, const Engine& engine);

}  // namespace ql
