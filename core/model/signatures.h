// Lists the attributes, inputs and outputs that Quantlens supports for each operator that it computes or rewrites
// itself.
#pragma once

#include <map>

#include "core/model/node.h"

namespace ql {

/// The newest opset of the default domain that the signatures and the kernels are up to date with. It is the opset of
/// ONNX 1.24.
constexpr int kNewestKnownOpset = 29;

/// A bit set of a node's inputs or outputs, with bit i for index i. The last bit also stands for all later indices.
using Slots = uint32_t;

struct Signature {
    Slots inputs, outputs;
    /// The supported attributes, each with its supported values as text. An empty list means that every value is
    /// supported.
    std::map<std::string_view, std::vector<std::string_view>> attributes;
};

/// Returns the signature of the node's operator, or null if the operator is left to its function body or to ONNX
/// Runtime.
const Signature* signatureOf(const Node& node);

}  // namespace ql
