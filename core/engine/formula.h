#pragma once

#include "core/engine/registry.h"

namespace ql {

/// An input of an element-wise node: a tensor, or the result of an earlier node of the same program.
struct Term {
    Tensor tensor;
    int instruction = -1;
    DType type = DType::Undefined;  // Undefined if the input is left out
    size_t rank = 0;

    static Term of(const Tensor& value) { return {value, -1, value.type(), value.rank()}; }
};

/// What an element-wise operator's definition writes its arithmetic on.
class Formula {
public:
    Formula(const Node& source, Program& program, std::vector<Term> terms);

    size_t count() const { return terms_.size(); }
    bool has(size_t i) const { return i < count() && terms_[i].type != DType::Undefined; }
    const Term& term(size_t i) const;
    Expr operator[](size_t i);

    /// Only the first input is ever computed in the same program where a definition needs this.
    const Tensor& tensor(size_t i) const;

    /// One value, or a vector along `axis` of the first input.
    Expr along(const Tensor& values, int64_t axis);
    Expr load(const Tensor& values) { return ql::load(program_, values); }

    /// Applies the definition, and rounds as its result's type does.
    Term write(const Operator& op);

    const Node& node;
    DType arithmetic;  // both are the first input's type, unless the definition says otherwise
    DType result;

private:
    Program& program_;
    std::vector<Term> terms_;
};

void runFormula(const Operator& op, Call& call);

}  // namespace ql
