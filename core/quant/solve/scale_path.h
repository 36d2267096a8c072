#pragma once

#include <cmath>
#include "core/model/topology.h"
#include "core/quant/statistics/layer_matrix.h"

namespace ql {

/// A path upstream from a layer's input to constants that can absorb a per-channel scale, such as a norm's weights.
/// Smoothing is folded into those constants, so that no node has to be added.
struct ScalePath {
    /// A node, and the index of one of its inputs.
    using Slot = std::pair<NodeId, size_t>;

    /// The tensors on the path, starting with the layer's input. All of them are rescaled, and all but the first have a
    /// single reader.
    std::vector<TensorId> tensors;
    std::vector<Slot> operands;  // the per-channel constants that absorb the scale
    /// The Conv, MatMul or Gemm whose weights absorb the scale, if the path ends at one.
    NodeId upstreamLayer;
    std::optional<Slot> shift;  // the bias that can absorb a shift too; a norm's bias may not exist yet
    size_t shifted = 0;         // how many leading entries of `tensors` lie downstream of that bias
    float ceiling = HUGE_VALF;  // the upper bound of a Clip on the path, which is not rescaled
};

/// Returns the scale path of `input`, which a layer with the layout `reader` reads, or nullopt if there is none. The
/// caller must check the other readers of `input`.
std::optional<ScalePath> findScalePath(const Model& model, const Uses& uses, TensorId input, const LayerMatrix& reader);

/// Returns the tensor's readers, except for Shape and Size nodes.
std::vector<NodeId> valueReaders(const Model& model, const Uses& uses, TensorId id);

}  // namespace ql
