// An export's metadata says how its tensors were rescaled, so that it can still be compared with its source.
#pragma once

#include "core/quant/plan/plan.h"

namespace ql {

/// The prefix of a note's metadata key. The tensor's name follows it.
constexpr std::string_view kRescaleKey = "quantlens.rescaled:";

/// Writes a metadata entry with the scale and shift of each tensor that the plan's graph rescales in place.
void writeRescaleNotes(Plan& plan);

/// Returns the scale and shift of each tensor that has such a metadata entry. Throws if an entry is malformed.
std::map<TensorId, Rescale> readRescaleNotes(const Model& model);

}  // namespace ql
