#pragma once

#include "core/model/editor.h"

namespace ql {

/// Rewrites each node that is older than `opset` to mean the same under it, in time linear in the graph. libonnx's
/// converter is quadratic, and some of its steps change an operator's meaning.
void raiseOpset(Editor& editor, int opset);

/// Raises a model that has a LayerNormalization before ONNX defined one. Returns whether it did.
bool raiseForLayerNorm(Model& model);

}  // namespace ql
