#pragma once

#include "core/engine/registry.h"

namespace ql {

/// An input of an element-wise node: either a tensor, or the result of an earlier node of the same fused program.
struct Term {
    Tensor tensor;
    int instruction = -1;
    DType type = DType::Undefined;  // Undefined for an omitted optional input
    size_t rank = 0;

    static Term of(const Tensor& value) { return {value, -1, value.type(), value.rank()}; }
};

/// Adds one element-wise node to a Program. The operator's definition receives a Formula, reads its inputs from it as
/// expressions, and returns the expression for its result.
class Formula {
public:
    Formula(const Node& source, Program& program, std::vector<Term> terms);

    size_t count() const { return terms_.size(); }
    bool has(size_t i) const { return i < count() && terms_[i].type != DType::Undefined; }
    const Term& term(size_t i) const;
    Expr operator[](size_t i);

    /// Returns input `i` as a whole tensor, and throws if the program computes that input. For the operators that call
    /// this, fusion computes only the first input within the program.
    const Tensor& tensor(size_t i) const;

    /// Loads `values`, which is a single value or a vector, so that it broadcasts along `axis` of the first input.
    Expr along(const Tensor& values, int64_t axis);
    Expr load(const Tensor& values) { return ql::load(program_, values); }

    /// Appends the operator's expression to the program, rounded to the result type, and returns the resulting term.
    Term write(const Operator& op);

    const Node& node;
    /// The type to compute in, and the type of the result. Both start as the first input's type, and the operator's
    /// definition may change them.
    DType arithmetic;
    DType result;

private:
    Program& program_;
    std::vector<Term> terms_;
};

/// Runs a single element-wise node that is not fused with any other.
void runFormula(const Operator& op, Call& call);

}  // namespace ql
