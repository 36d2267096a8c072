// Repairs for faults of a source model that ONNX's checker rejects, though runtimes overlook them.
#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Repairs one kind of fault. Returns a phrase that describes the change, or an empty string if the model is unchanged.
/// The samples may be null.
using Repair = std::string (*)(Model&, const Samples*);

/// Returns the repairs in the order in which to try them. The last one discards declared shapes, so it is a last
/// resort.
std::span<const Repair> repairs();

}  // namespace ql
