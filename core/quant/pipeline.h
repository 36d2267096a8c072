// Model + recipe + ranges → an ordinary ONNX graph. That one graph is what runs, and what is exported.
#pragma once

#include "core/engine/session.h"
#include "core/quant/plan.h"

namespace ql {

/// An all-FP32 recipe changes nothing. `records` come from a run of the source itself.
Plan quantizeModel(const ModelPtr& source, const Recipe& recipe, const Records* records, const Engine& engine);

/// The tensors whose records quantizing reads; none if it reads no records at all.
std::vector<TensorId> tensorsToCalibrate(const Model& source, const Recipe& recipe);

}  // namespace ql
