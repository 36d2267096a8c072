// Finds out whether each node runs natively, runs in ONNX Runtime, or cannot run.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Inlines the model's local functions, and also ONNX's function bodies for operators that have no native kernel.
void expandFunctions(Model& model);

enum class Support : uint8_t { Native, Fallback, None };

struct NodeSupport {
    Support support = Support::Native;
    std::string problem;  // why the node cannot run, if `support` is None
};

/// Returns the support for each node. A node that is inlined into several nodes gets the worst support among them.
IdVector<NodeId, NodeSupport> findSupport(const Model& original);

}  // namespace ql
