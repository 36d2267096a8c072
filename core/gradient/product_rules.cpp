// The gradients of matrix products, and of operators with a sliding window.
#include "core/engine/windows.h"
#include "core/gradient/rules.h"

namespace ql {
namespace {

/// Returns g × w, or g × wᵀ if `transposes`, where w is one matrix. A Gemm reads w as it is stored.
Wire timesMatrix(const Wire& g, const Wire& w, bool transposes, const Shape& shape) {
    const Shape sizes = w.shape();
    const int64_t depth = sizes[transposes ? 1 : 0];
    const int64_t rows = elementCount(g.shape()) / depth;
    return reshaped(g.graph->add("Gemm", {reshaped(g, {rows, depth}), w}, {rows, sizes[transposes ? 0 : 1]},
                                 {{"transB", int64_t{transposes ? 1 : 0}}}),
                    shape);
}

void matMul(Adjoint& a) {
    if (a.shapeOfX(0).size() < 2 || a.shapeOfX(1).size() < 2) unsupported("a product with a vector has no rule");
    if (a.wants(1)) a.give(1, product(transposed(a.x(0)), a.g()));
    if (!a.wants(0)) return;
    if (const Wire stored = a.beforeTranspose(1); stored.valid())
        return a.give(0, timesMatrix(a.g(), stored, false, a.shapeOfX()));
    a.give(0, a.shapeOfX(1).size() == 2 ? timesMatrix(a.g(), a.x(1), true, a.shapeOfX())
                                        : product(a.g(), transposed(a.x(1))));
}

void gemm(Adjoint& a) {
    const Node& node = a.node();
    if (node.flag("transA") || a.shapeOfX().size() != 2) unsupported("this form of Gemm has no rule");
    const auto times = [&](std::string_view factor) {
        return node.real(factor, 1) == 1 ? a.g() : a.g() * node.real(factor, 1);
    };
    if (a.wants(0)) a.give(0, timesMatrix(times("alpha"), a.x(1), !node.flag("transB"), a.shapeOfX()));
    if (a.wants(1))
        a.give(1, node.flag("transB") ? product(transposed(times("alpha")), a.x())
                                      : product(transposed(a.x()), times("alpha")));
    if (a.wants(2)) a.give(2, times("beta"));
}

Shape kernelOf(const Shape& weights) { return {weights.begin() + 2, weights.end()}; }

std::vector<Attribute> attributesOf(const Window& window, int64_t groups) {
    Shape pads = window.padBegin;
    pads.insert(pads.end(), window.padEnd.begin(), window.padEnd.end());
    if (std::ranges::min(pads) < 0) unsupported("negative padding has no rule");
    return {{"strides", window.strides}, {"dilations", window.dilations}, {"pads", pads}, {"group", groups}};
}

/// Spreads the gradient of each position of a window's output over that position's taps.
Wire spread(const Wire& g, const Wire& weights, Window window, int64_t groups, const Shape& shape) {
    Shape extra(window.rank());
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        const int64_t reach = (window.output[axis] - 1) * window.strides[axis] + window.extent(axis);
        const int64_t excess = reach - window.padBegin[axis] - window.input[axis];
        window.padEnd[axis] = std::max<int64_t>(excess, 0);
        extra[axis] = std::max<int64_t>(-excess, 0);
    }
    std::vector<Attribute> attributes = attributesOf(window, groups);
    attributes.push_back({"output_padding", extra});
    return g.graph->add("ConvTranspose", {g, weights}, shape, attributes);
}

void conv(Adjoint& a) {
    const Window window = slidingWindow(a.node(), a.shapeOfX(), kernelOf(a.shapeOfX(1)));
    a.give(0, spread(a.g(), a.x(1), window, a.node().integer("group", 1), a.shapeOfX()));
}

void convTranspose(Adjoint& a) {
    Window window = transposedWindow(a.node(), a.shapeOfX(), kernelOf(a.shapeOfX(1)));
    for (int64_t& pad : window.padEnd) pad = std::max<int64_t>(pad, 0);
    const Node back{.op = "Conv", .attributes = attributesOf(window, a.node().integer("group", 1))};
    if (slidingWindow(back, a.shapeOfY(), window.kernel).output != window.input)
        unsupported("an output padding of a stride or more has no rule");
    a.give(0, a.graph().add("Conv", {a.g(), a.x(1)}, a.shapeOfX(), back.attributes));
}

void averagePool(Adjoint& a) {
    const Shape shape = a.shapeOfX();
    const Window window = slidingWindow(a.node(), shape, a.node().need<Shape>("kernel_shape"));
    const bool countsPadding = a.node().flag("count_include_pad");
    Wire g = a.g();
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        const int64_t first = countsPadding ? -window.padBegin[axis] : 0;
        const int64_t end = window.input[axis] + (countsPadding ? window.padEnd[axis] : 0);
        std::vector<float> counts(window.output[axis]);
        for (int64_t position = 0; position < window.output[axis]; ++position)
            for (int64_t tap = 0; tap < window.kernel[axis]; ++tap)
                if (const int64_t at = window.coordinate(axis, position, tap); at >= first && at < end)
                    ++counts[position];
        g = g / a.graph().constant(Tensor::of(counts, alongAxis(window.output[axis], axis + 2, shape.size())));
    }
    Shape weights{shape[1], 1};
    weights.insert(weights.end(), window.kernel.begin(), window.kernel.end());
    a.give(0, spread(g, expanded(a.graph().constant(Tensor::scalar(1.0F)), weights), window, shape[1], shape));
}

void maxPool(Adjoint& a) {
    constexpr int kFirstWithIndices = 8;
    Node node = a.node();
    node.opset = std::max(node.opset, kFirstWithIndices);
    node.erase("storage_order");
    const std::vector<Wire> results = a.graph().addLike(
        node, {a.x().id}, {ValueType::of(DType::Float32, a.shapeOfY()), ValueType::of(DType::Int64, a.shapeOfY())});
    a.give(0, scattered(a.g(), results[1], a.shapeOfX()));
}

}  // namespace

GradientRules productRules() {
    using enum Reads;
    return {
        {"AveragePool", Nothing, averagePool},     {"Conv", Nothing, conv},
        {"ConvTranspose", Nothing, convTranspose}, {"Gemm", OtherInputs, gemm},
        {"MatMul", OtherInputs, matMul},           {"MaxPool", Inputs, maxPool},
    };
}

}  // namespace ql
