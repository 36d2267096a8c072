#pragma once

#include "core/deploy/profile.h"
#include "core/model/topology.h"

namespace ql {

/// What a runtime made of one node of an export.
struct KernelUsed {
    std::string node, op;
    std::string kernel;  // the operator that computes it now
    bool isInteger = false;
    std::string reason;   // why it likely stayed in float, or why that is not known
    bool isKnown = true;  // false where the runtime does not tell how it computes the node
};

/// Each product of the export, and each other node between a DQ and a Q.
std::vector<NodeId> nodesToReport(const Model& exported);

/// For those nodes. `optimised` is the export as ONNX Runtime saves it after fusion.
std::vector<KernelUsed> kernelsUsed(const Model& exported, const Model& optimised);
std::vector<KernelUsed> kernelsUsedByOpenVino(const Model& exported, const std::vector<KernelTime>& kernels);

/// Whether the operator itself works on integers.
bool isIntegerKernel(const Node& node);
/// Of the node's first result; invalid if nothing reads it.
NodeId firstReaderOf(const Model& model, const Uses& uses, NodeId id);

}  // namespace ql
