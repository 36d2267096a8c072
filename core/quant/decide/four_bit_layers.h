// Chooses the layers of a `w4` model that fall back to 8 bits.
#pragma once

#include "core/quant/decide/measurements.h"
#include "core/quant/plan/draft.h"

namespace ql {

/// The layers with constant weights that `takes` accepts, split into a language model's output heads and the rest.
struct MatrixLayers {
    /// `folded` is the source with its constants folded.
    MatrixLayers(const Model& source, const Model& folded, const std::function<bool(NodeId)>& takes);

    std::vector<NodeId> heads, body;
};

/// Identifies a layer by the content of its weights, which the two branches of a merged decoder share.
Key weightKeyOf(const Model& folded, NodeId layer);

/// Gives 8 bits to the layers that were measured to be sensitive, or, without measurements, to the output heads. An
/// embedding that is tied to a layer in 8 bits gets 8 bits too.
void widenSensitiveLayers(Draft& draft, const Measurements& measurements);

}  // namespace ql
