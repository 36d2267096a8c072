// Operator fusion: steps that compute several nodes at once. Each fuse function checks whether the node `last` ends its
// pattern, and returns the fused step if so. In the patterns below, brackets mark optional nodes.
#pragma once

#include "core/engine/plan.h"
#include "core/model/topology.h"

namespace ql {

/// The facts about the graph that the fuse functions may consult.
struct FusionSite {
    const Model& model;
    const Uses& uses;
    const IdVector<TensorId, bool>& constant;
    const IdVector<TensorId, bool>& given;   // supplied by the caller as an input, so never computed
    const IdVector<TensorId, bool>& wanted;  // observed, or requested as an output
    bool isOnCpu;

    /// Returns the node that produces the tensor. The id is invalid if the tensor is constant or given, or if its
    /// producer has no native kernel.
    NodeId nativeProducer(TensorId tensor) const;

    /// Like nativeProducer(), but the id is also invalid unless exactly one node reads the tensor.
    NodeId exclusiveProducer(TensorId tensor) const {
        return uses.soleReader(model, tensor).valid() ? nativeProducer(tensor) : NodeId();
    }

    /// Returns the DequantizeLinear node that produces the tensor, which may be constant. The id is invalid unless that
    /// node converts 8-bit integers to float32 without blocks.
    NodeId dequantizer(TensorId tensor) const;
};

/// Fuses DQ, DQ → Conv, MatMul or Gemm → [bias] → [Relu or Clip] → [Q] into one integer kernel. It fuses across
/// observed tensors too, so that observing never changes the integer arithmetic.
std::optional<Step> fuseIntegerProduct(const FusionSite& site, NodeId last);

/// Fuses Conv, MatMul or Gemm → [bias] → [residual] → [Relu or Clip] in float32. In 16-bit floats it fuses only on a
/// device, and only a Relu or Clip that follows directly.
std::optional<Step> fuseFloatProduct(const FusionSite& site, NodeId last);

/// Fuses MatMul → [Div or Mul] → [Add] → Softmax → MatMul. On the CPU the type must be float32. A device also takes
/// 16-bit floats, and the IsNaN and Where that PyTorch exports after the Softmax.
std::optional<Step> fuseAttention(const FusionSite& site, NodeId last);

/// Fuses DQ → an operator that only selects or rearranges elements → Q, where the Q and the DQ have the same
/// parameters. The operator then runs directly on the integers.
std::optional<Step> fuseIntegerMovement(const FusionSite& site, NodeId last);

/// Fuses a connected group of element-wise nodes into one Program.
std::optional<Step> fuseElementwise(const FusionSite& site, NodeId last);

}  // namespace ql
