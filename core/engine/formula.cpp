#include "core/engine/formula.h"

namespace ql {

Formula::Formula(const Node& source, Program& program, std::vector<Term> terms)
    : node(source),
      arithmetic(terms.empty() ? DType::Undefined : terms[0].type),
      result(arithmetic),
      program_(program),
      terms_(std::move(terms)) {}

const Term& Formula::term(size_t i) const {
    require(has(i), "input {} is missing", i);
    return terms_[i];
}

Expr Formula::operator[](size_t i) {
    if (term(i).instruction < 0) terms_[i].instruction = program_.load(terms_[i].tensor);
    return {program_, terms_[i].instruction};
}

const Tensor& Formula::tensor(size_t i) const {
    require(term(i).tensor.valid(), "input {} is not available as a tensor", i);
    return terms_[i].tensor;
}

Expr Formula::along(const Tensor& values, int64_t axis) {
    if (values.size() == 1) return load(values.reshaped({}));
    const size_t rank = term(0).rank;
    return load(values.reshaped(alongAxis(values.size(), normalAxis(axis, rank), rank)));
}

Term Formula::write(const Operator& op) {
    const int value = op.formula(*this).in(program_);
    size_t rank = 0;
    for (const Term& each : terms_)
        if (each.instruction >= 0) rank = std::max(rank, each.rank);
    // A float64 result is rounded only when it is stored, since rounding twice could give a different value.
    return {{}, arithmetic == DType::Float64 ? value : program_.rounded(value, result), result, rank};
}

void runFormula(const Operator& op, Call& call) {
    std::vector<Term> terms;
    terms.reserve(call.inputs.size());
    for (const Tensor& input : call.inputs) terms.push_back(Term::of(input));
    Program program;
    program.offer(call.optional(call.spare));
    Formula formula(call.node, program, std::move(terms));
    const Term written = formula.write(op);
    call.give(evaluate({program, written.instruction}, formula.arithmetic, written.type));
}

}  // namespace ql
