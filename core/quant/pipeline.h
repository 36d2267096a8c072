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

/// Fused groups, by their heads, that the recipe's base must not touch.
struct Restraints {
    std::map<NodeId, std::string> keptFloat;  // with the reason
    std::set<NodeId> keptWide;                // not even their weights are stored narrowly
};

/// An all-FP32 recipe changes nothing. `records` come from a run of the source itself; one thread at a time may use
/// them. A `trial` takes the place of the restraints that measuring has found.
Plan quantizeModel(const ModelPtr& source, const Recipe& recipe, const Records* records, const Engine& engine,
                   const Progress& progress = {}, Solving solving = Solving::Now, const Restraints* trial = nullptr);

/// The tensors whose records quantizing reads; none if it reads no records at all.
std::vector<TensorId> tensorsToCalibrate(const Model& source, const Recipe& recipe);

}  // namespace ql
