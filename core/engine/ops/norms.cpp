#include "core/engine/formula.h"
#include "core/model/operators.h"
#include "kernels/movement.h"
#include "kernels/pooling.h"
#include "kernels/reduce.h"
#include "kernels/rows.h"

namespace ql {
namespace {

/// Calls `work` with the input and the length of its rows, for Softmax and its relatives. Before opset 13, a row spans
/// all axes from `axis` on. Since opset 13 it is that axis alone.
template <class Work>
void overRows(Call& call, const Work& work) {
    const Tensor& x = call[0];
    require(isFloat(x.type()), "its input is {}, not a float", x.type());
    const bool oneAxis = call.node.opset >= 13;
    const size_t axis = call.axis(oneAxis ? -1 : 1);
    if (x.size() == 0) return call.give(x);
    if (!oneAxis) return call.give(work(x.plain(), sizeFrom(x.shape(), axis)));
    Shape order = axisOrder(x.rank(), Layout::Plain);
    std::swap(order[axis], order.back());
    call.give(transpose(work(transpose(x, order), x.shape()[axis]), order));
}

template <bool Logarithm>
void softmax(Call& call) {
    overRows(call, [&](const Tensor& x, int64_t length) {
        const bool overwrites = !Logarithm && call.spare == 0 && x.type() == DType::Float32;
        return overwrites ? cpu::softmaxRowsInPlace(x, length) : softmaxRows(x, length, Logarithm);
    });
}

void hardmax(Call& call) {
    overRows(call, [](const Tensor& x, int64_t length) {
        const Shape best = rankAlong(x.reshaped({x.size() / length, length}), 1, 1, true).values<int64_t>();
        const Tensor result = Tensor::zeros(DType::Bool, x.shape());
        for (int64_t row = 0; row < std::ssize(best); ++row) result.data()[row * length + best[row]] = 1;
        return result.to(x.type());
    });
}

Tensor normalized(const Tensor& x, const RowNorm& norm) {
    require(isFloat(x.type()), "its input is {}, not a float", x.type());
    return x.size() == 0 ? x : normalizeRows(x, norm);
}

Tensor scaled(const Tensor& x, const Tensor& scale, const Tensor& bias) {
    Program program;
    const Expr product = load(program, x) * load(program, scale);
    return evaluate(bias.valid() ? product + load(program, bias) : product, x.type());
}

std::vector<bool> axesFrom(size_t axis, size_t rank) {
    std::vector<bool> axes(axis, false);
    axes.resize(rank, true);
    return axes;
}

Tensor inverseRootMeanSquare(const Tensor& x, size_t axis, double epsilon) {
    Program program;
    const Expr mean = load(program, reduce(compute(Fn::Mul, x, x), axesFrom(axis, x.rank()), Reduction::Mean));
    return evaluate(1 / compute(Fn::Sqrt, mean + epsilon), x.type());
}

Tensor widened(const Tensor& x) { return isHalf(x.type()) ? x.to(DType::Float32) : x; }

/// Normalizes `x` over the axes from `axis` on. The scale and the optional bias are broadcast.
Tensor normalizedFrom(const Tensor& x, size_t axis, RowNorm norm) {
    const Shape row(x.shape().begin() + static_cast<int64_t>(axis), x.shape().end());
    norm.length = elementCount(row);
    if (norm.scale.shape() == row && (!norm.bias.valid() || norm.bias.shape() == row)) return normalized(x, norm);
    return scaled(normalized(widened(x), {.length = norm.length, .epsilon = norm.epsilon, .centres = norm.centres}),
                  norm.scale, norm.bias);
}

void layerNorm(Call& call) {
    const size_t axis = call.axis(-1);
    const double epsilon = epsilonOf(call.node);
    call.give(normalizedFrom(call[0], axis, {.epsilon = epsilon, .scale = call[1], .bias = call.optional(2)}));
    if (!call.wants(1) && !call.wants(2)) return;
    const Tensor x = widened(call[0]);
    const Tensor mean = reduce(x, axesFrom(axis, x.rank()), Reduction::Mean);
    call.give(mean.to(DType::Float32), 1);
    call.give(inverseRootMeanSquare(compute(Fn::Sub, x, mean), axis, epsilon).to(DType::Float32), 2);
}

void rmsNorm(Call& call) {
    // The result has the scale's type, which may be wider.
    const Tensor x = call[1].type() == call[0].type() ? call[0] : widened(call[0]);
    call.give(normalizedFrom(x, call.axis(-1), {.epsilon = epsilonOf(call.node), .scale = call[1], .centres = false}));
}

/// ONNX Runtime's SkipLayerNormalization, or its Simplified form if `Centres` is false. It normalizes the sum of the
/// input, the skip input and an optional bias, and returns that sum as its fourth output.
template <bool Centres>
void skipNorm(Call& call) {
    constexpr size_t kBias = Centres ? 4 : 3;
    require(call[0].rank() > 0, "its input is a scalar");
    Tensor sum = compute(Fn::Add, call[0], call[1]);
    if (call.has(kBias)) sum = compute(Fn::Add, sum, call[kBias]);
    call.give(normalizedFrom(sum, sum.rank() - 1,
                             {.epsilon = call.node.real("epsilon", 1e-12F),
                              .scale = call[2],
                              .bias = Centres ? call.optional(3) : Tensor(),
                              .centres = Centres}));
    call.give(sum, 3);
}

/// Computes GroupNormalization or InstanceNormalization. The scale and bias are per channel, except that
/// GroupNormalization before opset 21 has them per group.
void groupNorm(Call& call, int64_t groups) {
    const Tensor& x = call[0];
    const int64_t parts = call[1].size();
    require(groups > 0 && x.dim(1) % groups == 0 && (parts == groups || parts == x.dim(1)),
            "{} groups with {} scales do not fit shape {}", groups, parts, x.shape());
    const int64_t image = sizeFrom(x.shape(), 1);
    const Tensor unit = normalized(x, {image / groups, epsilonOf(call.node)});
    if (x.size() == 0) return call.give(x);
    call.give(scaled(unit.reshaped({x.dim(0), parts, image / parts}), call[1].reshaped({parts, 1}),
                     call[2].reshaped({parts, 1}))
                  .reshaped(x.shape()));
}

Expr batchNorm(Formula& f) {
    const DType type = f.arithmetic == DType::Float64 ? DType::Float64 : DType::Float32;
    const Tensor factor = batchNormFactor(f.node, f.tensor(1), f.tensor(4), type);
    return (f[0] - f.along(f.tensor(3), 1)) * f.along(factor, 1) + f.along(f.tensor(2), 1);
}

void lpNorm(Call& call) {
    const Tensor& x = call[0];
    std::vector<bool> axes(x.rank());
    axes[call.axis(-1)] = true;
    const bool squares = call.node.integer("p", 2) == 2;
    const Tensor sums = reduce(squares ? compute(Fn::Mul, x, x) : compute(Fn::Abs, x), axes, Reduction::Sum);
    Program program;
    const Expr norm = load(program, squares ? compute(Fn::Sqrt, sums) : sums);
    call.give(evaluate(where(norm, load(program, x) / norm, 0), x.type()));
}

void localResponse(Call& call) {
    const Tensor& x = call[0];
    const int64_t size = call.node.need<int64_t>("size");
    require(size > 0 && size < 65536, "a size of {} is out of range", size);
    const Shape plane{x.dim(1), sizeFrom(x.shape(), 2)};
    const Window window{plane, plane, {size, 1}, {1, 1}, {1, 1}, {(size - 1) / 2, 0}, {size / 2, 0}};
    const Tensor means = reference::pool({PoolKind::AveragePadded, window},
                                         compute(Fn::Mul, x, x).reshaped({x.dim(0), 1, plane[0], plane[1]}));
    Program program;
    const Expr base =
        load(program, means.reshaped(x.shape())) * call.node.real("alpha", 1e-4F) + call.node.real("bias", 1);
    call.give(evaluate(load(program, x) / compute(Fn::Pow, base, call.node.real("beta", 0.75F)), x.type()));
}

}  // namespace

Operators normOperators() {
    return {
        {.name = "BatchNormalization", .formula = batchNorm, .accepts = isInference},
        {"GroupNormalization", [](Call& call) { groupNorm(call, call.node.need<int64_t>("num_groups")); }, kWidens},
        {"Hardmax", hardmax, kWidens},
        {"InstanceNormalization", [](Call& call) { groupNorm(call, call[0].dim(1)); }, kWidens},
        {"LRN", localResponse, kWidens},
        {"LayerNormalization", layerNorm, kWidensOnCpu},
        {"LogSoftmax", softmax<true>, kWidensOnCpu | kAnyLayout},
        {"LpNormalization", lpNorm, kWidens},
        {"RMSNormalization", rmsNorm, kWidensOnCpu},
        {"SimplifiedLayerNormalization", rmsNorm, kWidensOnCpu},
        {"Softmax", softmax<false>, kWidensOnCpu | kAnyLayout},
        {"com.microsoft.SkipLayerNormalization", skipNorm<true>, kWidens},
        {"com.microsoft.SkipSimplifiedLayerNormalization", skipNorm<false>, kWidens},
    };
}

}  // namespace ql
