// The gradients of reductions, and of the operators that divide by one.
#include "core/gradient/rules.h"
#include "core/model/operators.h"

namespace ql {
namespace {

/// Returns `shape` with a size of 1 on every axis from `first` on.
Shape reducedFrom(Shape shape, size_t first) {
    std::fill(shape.begin() + static_cast<int64_t>(first), shape.end(), 1);
    return shape;
}

Shape reducedAt(Shape shape, int64_t axis) {
    shape[normalAxis(axis, shape.size())] = 1;
    return shape;
}

/// Returns the shape that a reduction's result has if it keeps its axes.
Shape keptShapeOf(Adjoint& a) {
    if (a.shapeOfY().size() == a.shapeOfX().size()) return a.shapeOfY();
    const Shape axes = a.integers(1, "axes");
    Shape shape = axes.empty() ? reducedFrom(a.shapeOfX(), 0) : a.shapeOfX();
    for (const int64_t axis : axes) shape = reducedAt(shape, axis);
    return shape;
}

Wire keptGradient(Adjoint& a) { return reshaped(a.g(), keptShapeOf(a)); }

void mean(Adjoint& a) {
    const double count =
        static_cast<double>(elementCount(a.shapeOfX())) / static_cast<double>(elementCount(a.shapeOfY()));
    a.give(0, keptGradient(a) / count);
}

/// Equal extremes share the gradient.
void extreme(Adjoint& a) {
    const Wire isExtreme = where(equal(a.x(), reshaped(a.y(), keptShapeOf(a))), 1, 0);
    a.give(0, isExtreme * (keptGradient(a) / summedTo(isExtreme, keptShapeOf(a))));
}

void length(Adjoint& a) {
    const Wire y = reshaped(a.y(), keptShapeOf(a));
    a.give(0, a.x() * where(less(0, y), keptGradient(a) / y, 0));
}

void runningSum(Adjoint& a) {
    Node node = a.node();
    node.set("reverse", int64_t{node.flag("reverse") ? 0 : 1});
    a.give(0, a.graph().addLike(node, {a.g().id, a.x(1).id}, {ValueType::of(DType::Float32, a.shapeOfX())})[0]);
}

/// Returns the shape of the sums that a Softmax divides by. Before opset 13, it spans all the axes from its own on.
Shape softmaxSums(const Adjoint& a) {
    constexpr int kFirstWithOneAxis = 13;
    const Shape shape = a.shapeOfX();
    return a.node().opset >= kFirstWithOneAxis
               ? reducedAt(shape, a.node().integer("axis", -1))
               : reducedFrom(shape, normalAxis(a.node().integer("axis", 1), shape.size()));
}

/// Returns the gradient of x for (x - mean) / sqrt(variance + epsilon), or without `centres` for an RMS norm. `moments`
/// is the shape of the mean.
Wire throughNorm(const Wire& g, const Wire& x, const Shape& moments, double epsilon, bool centres) {
    const Wire centred = centres ? x - averagedTo(x, moments) : x;
    const Wire variance = averagedTo(centred * centred, moments) + epsilon;
    const Wire along = averagedTo(g * centred, moments) / variance;
    return ((centres ? g - averagedTo(g, moments) : g) - centred * along) * (1 / elementwise("Sqrt", {variance}));
}

template <bool Centres>
void layerNorm(Adjoint& a) {
    if (a.g(1).valid() || a.g(2).valid()) unsupported("a norm's mean and deviation have no rule");
    const Shape shape = a.shapeOfX();
    a.give(0, throughNorm(a.g() * a.x(1), a.x(),
                          reducedFrom(shape, normalAxis(a.node().integer("axis", -1), shape.size())),
                          epsilonOf(a.node()), Centres));
}

template <bool Centres>
void skipNorm(Adjoint& a) {
    constexpr size_t kBias = Centres ? 4 : 3;
    constexpr size_t kSum = 3;
    Wire g = a.g(kSum);
    if (a.g().valid()) {
        const Wire sum = a.has(kBias) ? a.x(0) + a.x(1) + a.x(kBias) : a.x(0) + a.x(1);
        const Wire own =
            throughNorm(a.g() * a.x(2), sum, reducedAt(a.shapeOfX(), -1), a.node().real("epsilon", 1e-12F), Centres);
        g = g.valid() ? g + own : own;
    }
    for (const size_t i : {0, 1})
        if (a.wants(i)) a.give(i, g);
}

void groupNorm(Adjoint& a, int64_t groups) {
    const Shape shape = a.shapeOfX();
    const int64_t parts = elementCount(a.shapeOfX(1));
    const int64_t image = sizeFrom(shape, 1);
    const Wire g = reshaped(a.g(), {shape[0], parts, image / parts}) * reshaped(a.x(1), {parts, 1});
    const Shape grouped{shape[0], groups, image / groups};
    a.give(0, reshaped(throughNorm(reshaped(g, grouped), reshaped(a.x(), grouped), reducedAt(grouped, -1),
                                   epsilonOf(a.node()), true),
                       shape));
}

void lpNorm(Adjoint& a) {
    if (a.node().integer("p", 2) != 2) unsupported("only the Euclidean norm has a rule");
    const Shape sums = reducedAt(a.shapeOfX(), a.node().integer("axis", -1));
    const Wire norm = elementwise("Sqrt", {summedTo(a.x() * a.x(), sums)});
    a.give(0, where(less(0, norm), (a.g() - a.y() * summedTo(a.g() * a.y(), sums)) / norm, 0));
}

}  // namespace

GradientRules normRules() {
    using enum Reads;
    return {
        {"CumSum", Nothing, runningSum},
        {"GlobalAveragePool", Nothing, mean},
        {"GlobalMaxPool", Everything, extreme},
        {"GroupNormalization", Inputs, [](Adjoint& a) { groupNorm(a, a.node().need<int64_t>("num_groups")); }},
        {"InstanceNormalization", Inputs, [](Adjoint& a) { groupNorm(a, a.shapeOfX()[1]); }},
        {"LayerNormalization", Inputs, layerNorm<true>},
        {"LogSoftmax", Outputs,
         [](Adjoint& a) { a.give(0, a.g() - elementwise("Exp", {a.y()}) * summedTo(a.g(), softmaxSums(a))); }},
        {"LpNormalization", Everything, lpNorm},
        {"RMSNormalization", Inputs, layerNorm<false>},
        {"ReduceL2", Everything, length},
        {"ReduceMax", Everything, extreme},
        {"ReduceMean", Nothing, mean},
        {"ReduceMin", Everything, extreme},
        {"ReduceSum", Nothing, [](Adjoint& a) { a.give(0, keptGradient(a)); }},
        {"ReduceSumSquare", Inputs, [](Adjoint& a) { a.give(0, a.x() * (2 * keptGradient(a))); }},
        {"SimplifiedLayerNormalization", Inputs, layerNorm<false>},
        {"Softmax", Outputs, [](Adjoint& a) { a.give(0, throughSoftmax(a.g(), a.y(), softmaxSums(a))); }},
        {"com.microsoft.SkipLayerNormalization", Inputs, skipNorm<true>},
        {"com.microsoft.SkipSimplifiedLayerNormalization", Inputs, skipNorm<false>},
    };
}

}  // namespace ql
