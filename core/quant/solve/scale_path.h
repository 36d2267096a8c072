#pragma once

#include <cmath>
#include "core/model/topology.h"
#include "core/quant/statistics/layer_matrix.h"

namespace ql {

/// The way back from a layer's input to constants that can scale its channels, so that no node need be added.
struct ScalePath {
    using Slot = std::pair<NodeId, size_t>;

    std::vector<TensorId> tensors;  // the input first; all of them are rescaled, and nothing else reads the others
    std::vector<Slot> operands;     // constants with a value for each channel
    NodeId product;                 // whose output channels they are, if the way ends at one
    std::optional<Slot> shift;      // the bias that can shift the channels too; a norm's may be absent as yet
    size_t shifted = 0;             // the tensors that come after it
    float ceiling = HUGE_VALF;      // of a Clip on the way, which stays as it is
};

/// Of a tensor that a layer of this form reads. Its readers are not looked at.
std::optional<ScalePath> findScalePath(const Model& model, const Uses& uses, TensorId input, const LayerMatrix& reader);

/// The tensor's readers, without those that read only its shape.
std::vector<NodeId> valueReaders(const Model& model, const Uses& uses, TensorId id);

}  // namespace ql
