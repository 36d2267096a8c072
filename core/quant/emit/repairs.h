// Faults that ONNX's checker rejects, though runtimes overlook them.
#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Returns a phrase on what it changed; empty if nothing. The samples may be null.
using Repair = std::string (*)(Model&, const Samples*);

/// In the order in which to try them: the last one loses information.
std::span<const Repair> repairs();

}  // namespace ql
