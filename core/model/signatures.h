// The attributes, inputs and outputs that Quantlens knows of each operator that it computes or rewrites itself.
#pragma once

#include <map>

#include "core/model/node.h"

namespace ql {

/// The newest opset of ONNX's own domain whose changes the signatures and the kernels follow. It is that of ONNX 1.24.
constexpr int kNewestKnownOpset = 29;

/// A set of a node's inputs or outputs, with bit i for place i. The last bit also stands for all later places.
using Slots = uint32_t;

struct Signature {
    Slots inputs, outputs;
    /// Each known attribute, with its known values as text. Where there are none, every value is known.
    std::map<std::string_view, std::vector<std::string_view>> attributes;
};

/// Null for an operator that is left to its function body or to ONNX Runtime.
const Signature* signatureOf(const Node& node);

}  // namespace ql
