#pragma once

#include "core/deploy/profile.h"
#include "core/model/topology.h"

namespace ql {

/// Says which kernel a runtime uses for one node of an exported model.
struct KernelUsed {
    std::string node, op;
    std::string kernel;  // the runtime's operator that computes the node after optimisation
    bool isInteger = false;
    std::string reason;   // why the node likely stayed in float, or why its kernel is not known
    bool isKnown = true;  // false if the runtime does not reveal how it computes the node
};

/// Returns the nodes whose kernels are worth reporting: those that satisfy multiplies() or isIntegerKernel(), and any
/// other node between a DQ and a Q. Nodes with constant results are left out.
std::vector<NodeId> nodesToReport(const Model& exported);

/// Finds ONNX Runtime's kernel for each node of nodesToReport(). `optimised` is the exported model as ONNX Runtime
/// saves it after fusion. A node whose kernel is not found is left out, unless it satisfies multiplies().
std::vector<KernelUsed> kernelsUsed(const Model& exported, const Model& optimised);
/// Like kernelsUsed(), for OpenVINO. `kernels` is the result of profileKernels() on the exported model.
std::vector<KernelUsed> kernelsUsedByOpenVino(const Model& exported, const std::vector<KernelTime>& kernels);

/// Whether the node's operator takes quantized operands directly, as QLinearConv and MatMulInteger do.
bool isIntegerKernel(const Node& node);
/// Returns the first node that reads the first output of node `id`. The id is invalid if nothing reads that output.
NodeId firstReaderOf(const Model& model, const Uses& uses, NodeId id);

}  // namespace ql
