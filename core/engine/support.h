// Who computes each node.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Inlines the model's own functions, and ONNX's for the operators that have no native kernel.
void expandFunctions(Model& model);

enum class Support : uint8_t { Native, Fallback, None };

struct NodeSupport {
    Support support = Support::Native;
    std::string problem;  // why nothing can run it
};

/// A node that expands into others has the support of the least supported.
IdVector<NodeId, NodeSupport> findSupport(const Model& original);

}  // namespace ql
