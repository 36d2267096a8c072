#pragma once

#include "core/model/model.h"

namespace ql {

/// Describes a Conv, MatMul or Gemm with constant weights as a matrix multiplication: rows of input times a [depth,
/// columns] matrix. A row is laid out as [groups, taps, channels of a group], which is the order in which runtimes sum
/// it. For a Conv, a row is an im2col patch, and the taps are the positions in the kernel. This type holds only the
/// sizes, not the weights.
struct LayerMatrix {
    /// Whether the node can be described this way. The constructor requires it.
    static bool fits(const Model& model, const Node& layer);
    LayerMatrix(const Model& model, const Node& layer);

    int64_t channels() const { return groups * depth / taps; }  // the number of input channels

    /// Convert from the layout of the node's weights to the [depth, columns] matrix, and back.
    Tensor matrixOf(const Tensor& weights) const;
    Tensor weightsOf(const Tensor& matrix) const;

    // Each of the next four functions takes one value for each input channel.
    Tensor alongRow(const Tensor& values) const;
    Tensor alongInput(const Tensor& values) const;    // reshapes them to broadcast to the node's input
    Tensor alongWeights(const Tensor& values) const;  // lays them out to broadcast to the node's weights
    Tensor scaleInputs(const Tensor& matrix, const Tensor& factors) const;

    /// Reduces one value for each position in a row to the maximum for each input channel.
    Tensor greatestByChannel(const Tensor& row) const;
    /// Returns the greatest magnitude among the weights of each input channel.
    Tensor inputMagnitudes(const Tensor& matrix) const;

    Shape shape;  // of the node's weights
    bool isConv, columnsFirst;
    int64_t groups, taps, depth, columns;
};

}  // namespace ql
