// Steps that compute several nodes at once. Each fuser is offered a node as the last of its pattern.
#pragma once

#include "core/engine/plan.h"
#include "core/model/topology.h"

namespace ql {

/// What fusers may ask about the graph.
struct FusionSite {
    const Model& model;
    const Uses& uses;
    const IdVector<TensorId, bool>& constant;
    const IdVector<TensorId, bool>& given;
    const IdVector<TensorId, bool>& wanted;  // by an observer, or as a result
    bool isOnCpu;

    /// The native node that makes the tensor in each run, or nothing.
    NodeId maker(TensorId tensor) const;

    /// Like maker(), but only if one node alone reads the tensor.
    NodeId privateMaker(TensorId tensor) const {
        return uses.soleReader(model, tensor).valid() ? maker(tensor) : NodeId();
    }

    /// The DequantizeLinear node that makes the tensor from 8-bit integers, constant or not.
    NodeId dequantizer(TensorId tensor) const;
};

/// DQ, DQ → Conv, MatMul or Gemm → [bias] → [Relu or Clip] → [Q]. It ignores observers, which never change the
/// arithmetic.
std::optional<Step> fuseIntegerProduct(const FusionSite& site, NodeId last);

/// Conv, MatMul or Gemm → [bias] → [residual] → [Relu or Clip], in float32. On a device, a 16-bit product also
/// takes the Relu or Clip that directly follows it.
std::optional<Step> fuseFloatProduct(const FusionSite& site, NodeId last);

/// MatMul → [Div or Mul] → [Add] → Softmax → MatMul. On the CPU it is of float32. On a device it may be of 16-bit
/// floats, and PyTorch's IsNaN and Where may follow the Softmax.
std::optional<Step> fuseAttention(const FusionSite& site, NodeId last);

/// DQ → an operator that only picks elements → Q with the same parameters, on the integers.
std::optional<Step> fuseIntegerMovement(const FusionSite& site, NodeId last);

/// Element-wise nodes, as one program.
std::optional<Step> fuseElementwise(const FusionSite& site, NodeId last);

}  // namespace ql
