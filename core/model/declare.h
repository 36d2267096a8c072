#pragma once

#include "core/model/model.h"

namespace ql {

/// Has the file state the types of the node's results, which ONNX cannot infer for an operator of another domain.
void declareOutputs(Model& model, NodeId id);

}  // namespace ql
