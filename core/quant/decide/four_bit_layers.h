// Which layers of a `w4` model get 8 bits after all.
#pragma once

#include "core/quant/decide/measurements.h"
#include "core/quant/plan/draft.h"

namespace ql {

/// The layers with a matrix of weights that pass a test, split into a language model's output heads and the rest.
struct MatrixLayers {
    /// `folded` is the source with its constants folded.
    MatrixLayers(const Model& source, const Model& folded, const std::function<bool(NodeId)>& takes);

    std::vector<NodeId> heads, body;
};

/// Identifies a layer by the content of its weights, which the two branches of a merged decoder share.
Key weightKeyOf(const Model& folded, NodeId layer);

/// Gives 8 bits to the layers that were measured to be sensitive, or without measurements to the output heads. An
/// embedding that shares its table with such a layer follows it.
void widenSensitiveLayers(Draft& draft, const Measurements& measurements);

}  // namespace ql
