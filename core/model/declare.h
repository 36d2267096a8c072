#pragma once

#include "core/model/model.h"

namespace ql {

/// Makes the written file declare the types of the node's outputs in value_info. ONNX cannot infer those types for an
/// operator of another domain.
void declareOutputs(Model& model, NodeId id);

}  // namespace ql
