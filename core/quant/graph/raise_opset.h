#pragma once

#include "core/model/editor.h"

namespace ql {

/// Converts the model to `opset`, rewriting each older node so that it keeps its meaning. It takes time linear in the
/// size of the graph. libonnx's converter is quadratic, and some of its steps change an operator's meaning.
void raiseOpset(Editor& editor, int opset);

/// Raises the opset of a model that uses LayerNormalization in an opset from before ONNX defined it. Returns whether
/// the model changed.
bool raiseForLayerNorm(Model& model);

}  // namespace ql
