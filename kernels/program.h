// Element-wise arithmetic as a short straight-line program. One operator is a program; so is a fused chain of them,
// which therefore gives the same bits as its operators one by one.
#pragma once

#include "kernels/instruction.h"
#include "kernels/strided.h"
#include "kernels/tensor.h"

namespace ql {

/// Each call adds an instruction and returns its index. The last instruction is the result; inputs broadcast.
class Program {
public:
    int load(Tensor input);
    int constant(double value) { return add({Fn::Constant, {}, value}); }
    int apply(Fn fn, int a, int b = 0, int c = 0) { return add({fn, {a, b, c}}); }
    int add(const Instruction& instruction);

    /// `value` as `type` holds it, where that is a 16-bit float.
    int rounded(int value, DType type);

    /// Makes `value` the result.
    void finish(int value);

    const std::vector<Instruction>& code() const { return code_; }
    const std::vector<Tensor>& inputs() const { return inputs_; }
    const Shape& shape() const { return shape_; }

    /// Lets the result overwrite an input that nobody needs afterwards, if it is of the same form.
    void offer(Tensor input) { spare_ = std::move(input); }

    /// An uninitialised result, in the layout of the inputs; or the input that was offered.
    Tensor allocateResult(DType type, Device* device = nullptr) const;

private:
    std::vector<Instruction> code_;
    std::vector<Tensor> inputs_;
    Shape shape_;
    Tensor spare_;
};

/// Reads `input`, broadcast, in the order of `result`'s memory.
StridedWalk walkAlong(const Tensor& input, const Tensor& result);

}  // namespace ql
