// Model + recipe + ranges → an ordinary ONNX graph. That one graph is what runs, and what is exported.
#pragma once

#include "core/engine/session.h"
#include "core/quant/plan.h"

namespace ql {

/// What becomes of recovery that is not in the records' cache yet.
enum class Solving : uint8_t {
    Now,
    Later,      // the plan is marked as pending
    ToMeasure,  // as Now, and it is kept even if it harms the whole model
};

/// An all-FP32 recipe changes nothing. `records` come from a run of the source itself; one thread at a time may use
/// them.
Plan quantizeModel(const ModelPtr& source, const Recipe& recipe, const Records* records, const Engine& engine,
                   const Progress& progress = {}, Solving solving = Solving::Now);

/// The tensors whose records quantizing reads; none if it reads no records at all.
std::vector<TensorId> tensorsToCalibrate(const Model& source, const Recipe& recipe);

}  // namespace ql
