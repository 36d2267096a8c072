#pragma once

#include "core/model/model.h"

namespace ql {

/// A Conv, MatMul or Gemm with constant weights, seen as rows of input times a [depth, columns] matrix. A row is
/// [groups, taps, channels of a group], which is the order in which runtimes sum it.
struct LayerMatrix {
    static bool fits(const Model& model, const Node& product);
    LayerMatrix(const Model& model, const Node& product);

    int64_t channels() const { return groups * depth / taps; }  // of the input

    /// From the layout of the node's weights to the matrix, and back.
    Tensor matrixOf(const Tensor& weights) const;
    Tensor weightsOf(const Tensor& matrix) const;

    // Each of these takes one value for each input channel.
    Tensor alongRow(const Tensor& values) const;
    Tensor alongInput(const Tensor& values) const;    // shaped to broadcast to the node's input
    Tensor alongWeights(const Tensor& values) const;  // and to its weights
    Tensor scaleInputs(const Tensor& matrix, const Tensor& factors) const;

    /// From one value for each place in a row, the greatest of each input channel.
    Tensor greatestByChannel(const Tensor& row) const;
    /// The greatest magnitude among each input channel's weights.
    Tensor inputMagnitudes(const Tensor& matrix) const;

    Shape shape;  // of the node's weights
    bool isConv, columnsFirst;
    int64_t groups, taps, depth, columns;
};

}  // namespace ql
