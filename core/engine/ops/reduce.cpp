#include "kernels/reduce.h"

#include "core/engine/registry.h"

namespace ql {
namespace {

using Axes = std::vector<bool>;

Tensor withoutAxes(const Call& call, const Tensor& reduced, const Axes& axes) {
    if (call.node.flag("keepdims", true)) return reduced;
    Shape shape;
    for (size_t axis = 0; axis < axes.size(); ++axis)
        if (!axes[axis]) shape.push_back(reduced.shape()[axis]);
    return reduced.reshaped(shape);
}

template <Tensor (*Reduce)(const Tensor&, const Axes&)>
void reduceBy(Call& call) {
    const Shape listed = call.integers(1, "axes").value_or(Shape());
    Axes axes(call[0].rank(), listed.empty() && !call.node.flag("noop_with_empty_axes"));
    for (const int64_t axis : listed) axes[normalAxis(axis, axes.size())] = true;
    call.give(withoutAxes(call, Reduce(call[0], axes).to(call[0].type()), axes));
}

template <Reduction Kind>
Tensor reduceWith(const Tensor& x, const Axes& axes) {
    return reduce(x, axes, Kind);
}

Tensor asFloat(const Tensor& x) { return isFloat(x.type()) ? x : x.to(DType::Float64); }
Tensor sum(const Tensor& x, const Axes& axes) { return reduce(x, axes, Reduction::Sum); }
Tensor l1Norm(const Tensor& x, const Axes& axes) { return sum(compute(Fn::Abs, x), axes); }
Tensor sumOfSquares(const Tensor& x, const Axes& axes) { return sum(compute(Fn::Mul, x, x), axes); }
Tensor l2Norm(const Tensor& x, const Axes& axes) { return compute(Fn::Sqrt, sumOfSquares(asFloat(x), axes)); }
Tensor logSum(const Tensor& x, const Axes& axes) { return compute(Fn::Log, sum(asFloat(x), axes)); }

Tensor logSumExp(const Tensor& given, const Axes& axes) {
    const Tensor x = asFloat(given);
    Program program;
    const Expr greatest = load(program, reduce(x, axes, Reduction::Max));
    const Tensor shift = evaluate(where(compute(Fn::Abs, greatest) < HUGE_VAL, greatest, 0), x.type());
    return compute(Fn::Add, logSum(compute(Fn::Exp, compute(Fn::Sub, x, shift)), axes), shift);
}

template <bool Largest>
void argExtreme(Call& call) {
    const size_t axis = call.axis(0);
    Axes axes(call[0].rank());
    axes[axis] = true;
    call.give(withoutAxes(call, rankAlong(call[0], axis, 1, Largest, call.node.flag("select_last_index")), axes));
}

template <Reduction Kind>
void cumulative(Call& call) {
    call.give(accumulate(call[0], normalAxis(call[1].item<int64_t>(), call[0].rank()), Kind,
                         call.node.flag("exclusive"), call.node.flag("reverse")));
}

template <Reduction Kind>
void globalPool(Call& call) {
    require(call[0].rank() >= 2, "its input needs a batch and channels, but the shape is {}", call[0].shape());
    Axes axes(call[0].rank(), true);
    axes[0] = axes[1] = false;
    call.give(reduce(call[0], axes, Kind));
}

}  // namespace

Operators reduceOperators() {
    constexpr unsigned kTraits = kAnyLayout | kWidens;
    return {
        {"ArgMax", argExtreme<true>},
        {"ArgMin", argExtreme<false>},
        {"CumProd", cumulative<Reduction::Prod>},
        {"CumSum", cumulative<Reduction::Sum>},
        {"GlobalAveragePool", globalPool<Reduction::Mean>, kTraits},
        {"GlobalMaxPool", globalPool<Reduction::Max>, kTraits},
        {"ReduceL1", reduceBy<l1Norm>, kTraits},
        {"ReduceL2", reduceBy<l2Norm>, kTraits},
        {"ReduceLogSum", reduceBy<logSum>, kTraits},
        {"ReduceLogSumExp", reduceBy<logSumExp>, kTraits},
        {"ReduceMax", reduceBy<reduceWith<Reduction::Max>>, kTraits},
        {"ReduceMean", reduceBy<reduceWith<Reduction::Mean>>, kTraits},
        {"ReduceMin", reduceBy<reduceWith<Reduction::Min>>, kTraits},
        {"ReduceProd", reduceBy<reduceWith<Reduction::Prod>>, kTraits},
        {"ReduceSum", reduceBy<sum>, kTraits},
        {"ReduceSumSquare", reduceBy<sumOfSquares>, kTraits},
    };
}

}  // namespace ql
