// The operators that have native kernels. Each file in ops/ defines a family and lists it in rows.
#pragma once

#include "core/engine/call.h"
#include "kernels/expression.h"

namespace ql {

class Formula;

enum Trait : uint8_t {
    kAnyLayout = 1,  // else inputs are made plain first
    kWidens = 2,     // 16-bit floats are widened first, and the results are rounded once
    kAnyType = 4,    // it only moves elements, so strings and 8-bit floats pass
    kPassesOpaque = 8,
    kWidensOnCpu = 16,  // like kWidens, but a device's kernel takes 16-bit floats as they are
};

struct Operator {
    std::string_view name;  // with its domain, unless that is ONNX's own
    void (*run)(Call&) = nullptr;
    unsigned traits = 0;
    Expr (*formula)(Formula&) = nullptr;     // of an element-wise operator, which then needs no `run` and can be fused
    bool (*accepts)(const Node&) = nullptr;  // false for an understood node that the kernel does not cover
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

/// Null if no row has this name.
const Operator* findOperator(std::string_view name);

/// Null unless the node is understood (see understanding.h), and the row covers its form and its types.
const Operator* nativeOperator(const Model& model, const Node& node);

/// Runs the definition, with the conversions that its traits ask for.
void runOperator(const Operator& op, Call& call);

}  // namespace ql
