// The registry of operators that have native kernels. Each file in ops/ implements a family of operators, and returns a
// table of them.
#pragma once

#include "core/engine/call.h"
#include "kernels/expression.h"

namespace ql {

class Formula;

/// Flags that say which inputs an operator's implementation accepts, and how runOperator() converts them.
enum Trait : uint8_t {
    kAnyLayout = 1,     // accepts channels-last inputs; without this, inputs are converted to the plain layout
    kWidens = 2,        // 16-bit float inputs are converted to float32, and the results are rounded back once
    kAnyType = 4,       // only moves elements, so also accepts strings and 8-bit floats
    kPassesOpaque = 8,  // accepts sequences, maps and optionals
    kWidensOnCpu = 16,  // like kWidens on the CPU; on a device the kernel takes 16-bit floats directly
};

struct Operator {
    std::string_view name;  // prefixed with the domain, unless that is the default ONNX domain
    void (*run)(Call&) = nullptr;
    unsigned traits = 0;
    /// The definition of an element-wise operator. An operator that has one needs no `run`, and can be fused.
    Expr (*formula)(Formula&) = nullptr;
    /// An optional test that returns false for an understood node that the kernel does not cover.
    bool (*accepts)(const Node&) = nullptr;
};

using Operators = std::vector<Operator>;

Operators attentionOperators();
Operators blockOperators();
Operators controlOperators();
Operators einsumOperators();
Operators elementwiseOperators();
Operators genaiOperators();
Operators generatorOperators();
Operators indexingOperators();
Operators linearOperators();
Operators movementOperators();
Operators normOperators();
Operators poolOperators();
Operators quantizeOperators();
Operators recurrentOperators();
Operators reduceOperators();
Operators resizeOperators();
Operators signalOperators();

/// Returns the registered operator with this name, or null.
const Operator* findOperator(std::string_view name);

/// Returns the operator that can run the node natively. Returns null unless the node is understood (see
/// understanding.h), and a registered operator accepts the node and its types.
const Operator* nativeOperator(const Model& model, const Node& node);

/// Runs the operator, converting its inputs and results as its traits require.
void runOperator(const Operator& op, Call& call);

}  // namespace ql
