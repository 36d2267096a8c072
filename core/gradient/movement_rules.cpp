// The gradients of operators that move, repeat or resample elements.
#include <numeric>

#include "core/gradient/rules.h"

namespace ql {
namespace {

void reshape(Adjoint& a) { a.give(0, reshaped(a.g(), a.shapeOfX())); }

void transpose(Adjoint& a) {
    Shape reversed(a.shapeOfX().size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const Shape order = a.node().integers("perm", reversed);
    Shape inverse(order.size());
    for (int64_t i = 0; i < std::ssize(order); ++i) inverse[normalAxis(order[i], order.size())] = i;
    a.give(0, transposed(a.g(), inverse));
}

void concat(Adjoint& a) {
    const size_t axis = normalAxis(a.node().integer("axis", 1), a.shapeOfY().size());
    int64_t first = 0;
    for (size_t i = 0; i < a.node().inputs.size(); ++i) {
        const int64_t count = a.shapeOfX(i).at(axis);
        if (a.wants(i)) a.give(i, narrowed(a.g(), axis, first, count));
        first += count;
    }
}

void split(Adjoint& a) {
    std::vector<Wire> parts;
    parts.reserve(a.node().outputs.size());
    for (size_t i = 0; i < a.node().outputs.size(); ++i)
        parts.push_back(a.g(i).valid() ? a.g(i) : expanded(a.graph().constant(Tensor::scalar(0.0F)), a.shapeOfY(i)));
    a.give(0, joined(parts, normalAxis(a.node().integer("axis", 0), a.shapeOfX().size())));
}

/// The rule of any operator that only copies elements of its first input. The node is run on the elements' numbers,
/// which tells where each element of its output came from. The numbers start at 1, so that 0 marks a filler.
void copyByIndex(Adjoint& a) {
    GraphWriter& graph = a.graph();
    const int64_t count = elementCount(a.shapeOfX());
    const auto scalar = [&](int64_t value) { return graph.constant(Tensor::scalar(value)); };
    const Wire numbers = graph.add("Range", {scalar(1), scalar(count + 1), scalar(1)}, {count}, {}, DType::Int64);
    Node node = a.node();
    std::vector inputs{reshaped(numbers, a.shapeOfX()).id};
    for (size_t i = 1; i < node.inputs.size(); ++i)
        inputs.push_back(a.has(i) && (!node.is("Pad") || i != 2) ? a.x(i).id : TensorId());
    node.erase("value");
    const Wire origins = graph.addLike(node, inputs, {ValueType::of(DType::Int64, a.shapeOfY())})[0];
    a.give(0, reshaped(narrowed(scattered(a.g(), origins, {count + 1}), 0, 1, count), a.shapeOfX()));
}

void slice(Adjoint& a) {
    if (std::ranges::any_of(a.integers(4, "steps"), [](int64_t step) { return step != 1; })) return copyByIndex(a);
    const Shape shape = a.shapeOfX();
    const Shape starts = a.integers(1, "starts");
    const Shape axes = a.integers(3, "axes");
    Wire g = a.g();
    for (size_t i = 0; i < starts.size(); ++i) {
        const size_t axis = axes.empty() ? i : normalAxis(axes[i], shape.size());
        const int64_t first = starts[i] < 0 ? starts[i] + shape[axis] : starts[i];
        g = widened(g, axis, std::clamp<int64_t>(first, 0, shape[axis]), shape[axis]);
    }
    a.give(0, g);
}

/// Resizing is a matrix product along each axis. The node is run on an identity matrix to get that matrix.
void resize(Adjoint& a) {
    GraphWriter& graph = a.graph();
    Node node = a.node();
    if (node.word("coordinate_transformation_mode", "") == "tf_crop_and_resize" ||
        node.word("keep_aspect_ratio_policy", "stretch") != "stretch" || node.find("axes") != nullptr ||
        node.find("scales") != nullptr)
        unsupported("this form of {} has no rule", node.op);
    const bool isOld = node.opset <= 10;
    const bool hasSizes = a.has(3) && elementCount(a.shapeOfX(3)) > 0;
    const std::vector<float> scales = hasSizes ? std::vector<float>() : a.valueOf(isOld ? 1 : 2).values<float>();
    const Shape shape = a.shapeOfX();
    Wire g = a.g();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        const int64_t from = shape[axis];
        const int64_t to = a.shapeOfY()[axis];
        if (hasSizes ? from == to : scales[axis] == 1) continue;
        const Tensor identity = Tensor::zeros(DType::Float32, {from, from});
        for (int64_t i = 0; i < from; ++i) identity.data<float>()[i * from + i] = 1;
        std::vector<TensorId> inputs(hasSizes ? 4 : isOld ? 2 : 3);
        inputs[0] = graph.constant(identity).id;
        inputs.back() =
            hasSizes ? graph.integers({from, to}).id : graph.constant(Tensor::of<float>({1, scales[axis]})).id;
        const Wire matrix = graph.addLike(node, inputs, {ValueType::of(DType::Float32, {from, to})})[0];
        Shape sizes = g.shape();
        const int64_t inner = sizeFrom(sizes, axis + 1);
        const int64_t outer = elementCount(sizes) / (to * inner);
        sizes[axis] = from;
        g = reshaped(inner == 1 ? product(reshaped(g, {outer, to}), transposed(matrix))
                                : product(matrix, reshaped(g, {outer, to, inner})),
                     sizes);
    }
    a.give(0, g);
}

void topK(Adjoint& a) {
    const Shape shape = a.shapeOfX();
    const Wire zeros = expanded(a.graph().constant(Tensor::scalar(0.0F)), shape);
    a.give(0,
           a.graph().add("ScatterElements", {zeros, a.y(1), a.g()}, shape, {{"axis", a.node().integer("axis", -1)}}));
}

}  // namespace

GradientRules movementRules() {
    using enum Reads;
    return {
        {"Concat", Nothing, concat},
        {"DepthToSpace", Nothing, copyByIndex},
        {"Expand", Nothing, [](Adjoint& a) { a.give(0, a.g()); }},
        {"Flatten", Nothing, reshape},
        {"Gather", Nothing, copyByIndex},
        {"GatherElements", Nothing, copyByIndex},
        {"GatherND", Nothing, copyByIndex},
        {"Pad", Nothing, copyByIndex},
        {"Reshape", Nothing, reshape},
        {"Resize", Nothing, resize},
        {"Slice", Nothing, slice},
        {"SpaceToDepth", Nothing, copyByIndex},
        {"Split", Nothing, split},
        {"Squeeze", Nothing, reshape},
        {"Tile", Nothing, copyByIndex},
        {"TopK", Outputs, topK},
        {"Transpose", Nothing, transpose},
        {"Trilu", Nothing, copyByIndex},
        {"Unsqueeze", Nothing, reshape},
        {"Upsample", Nothing, resize},
    };
}

}  // namespace ql
