// The passes that write a draft's decisions into its graph. emit.cpp lists them in the order in which they run.
#pragma once

#include "core/quant/plan/draft.h"
#include "core/quant/solve/solution.h"

namespace ql {

/// Gives the layers the weights and biases that were fitted to the samples, and rescales the channels of their inputs.
void applySolution(Draft& draft, const Solution& solution);

/// Rounds the weights and biases of the integer layers that the solution did not cover.
void roundWeights(Draft& draft);

/// Gives each row (token) of a dynamic INT8 MatMul's input its own scale, with a pattern of nodes that runtimes still
/// run in integer kernels.
void scalePerToken(Draft& draft);

/// Stores in fewer bits the weights of the nodes that compute in float but have a Decision::storage.
void storeNarrowly(Draft& draft);

/// Makes the weight-only layers read their rounded weights, through MatMulNBits, a DequantizeLinear or a Cast.
void emitWeightOnly(Draft& draft);

/// Adds the nodes that dequantize per-channel integer weights for `reader`, and returns the float tensor. `name` is the
/// stem of the new tensors' names.
TensorId widenChannels(Draft& draft, NodeId reader, const std::string& name, const RoundedWeights& rounded);

/// Makes the Gather read the int8 `table`, and returns the rows that it finds as floats, not yet scaled. The caller
/// must add the node that makes the Gather's former output.
TensorId lookUpLevels(Draft& draft, NodeId gather, TensorId table);
/// Returns the scale of each row that the Gather finds, given one for each row of its table.
TensorId lookUpScales(Draft& draft, NodeId gather, const std::string& tableName, const Tensor& scales);

/// Replaces each integer LSTM by ONNX Runtime's DynamicQuantizeLSTM.
void emitIntegerLstms(Draft& draft);

/// Works around a fusion that OpenVINO gets wrong for INT8 MatMul and Gemm nodes without a bias.
void keepBiasesDistinct(Draft& draft);

/// Adds the QuantizeLinear and DequantizeLinear nodes.
void insertQuantizers(Draft& draft);

/// Adds Casts at the borders of 16-bit regions, and converts the weights inside them.
void insertCasts(Draft& draft);

/// Makes a MatMul whose weights are tied to an embedding read that embedding's stored table, through a Transpose.
void shareTiedWeights(Draft& draft);

}  // namespace ql
