// An export's metadata says how its tensors were rescaled, so that it can still be compared with its source.
#pragma once

#include "core/quant/plan/plan.h"

namespace ql {

/// A key is this and the tensor's name.
constexpr std::string_view kRescaleKey = "quantlens.rescaled:";

/// For the tensors that the plan's graph holds only rescaled.
void writeRescaleNotes(Plan& plan);

/// Of the tensors that have a note.
std::map<TensorId, Rescale> readRescaleNotes(const Model& model);

}  // namespace ql
