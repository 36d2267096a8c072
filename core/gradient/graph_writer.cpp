#include "core/gradient/graph_writer.h"

#include <numeric>

#include "kernels/product.h"

namespace ql {
namespace {

constexpr int kOpset = 21;

DType typeOf(const Wire& x) { return x.graph->model().typeOf(x.id); }

Wire reducedTo(const std::string& op, const Wire& x, const Shape& shape) {
    Shape sizes = x.shape();
    Shape axes;
    const size_t missing = sizes.size() - std::min(sizes.size(), shape.size());
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis] == 1 || (axis >= missing && shape[shape.size() + axis - sizes.size()] != 1)) continue;
        axes.push_back(static_cast<int64_t>(axis));
        sizes[axis] = 1;
    }
    return reshaped(axes.empty() ? x : x.graph->add(op, {x, x.graph->integers(axes)}, sizes), shape);
}

}  // namespace

Shape Wire::shape() const { return valid() ? graph->model()[id].type.sizes() : Shape(); }

GraphWriter::GraphWriter() {
    model_.graphs.add({});
    model_.opsets[""] = kOpset;
}

TensorId GraphWriter::addValue(ValueType type) {
    return model_.values.add(
        {.name = std::to_string(model_.values.size()), .graph = kMainGraph, .type = std::move(type)});
}

Wire GraphWriter::input(DType type, const Shape& shape) {
    const TensorId id = addValue(ValueType::of(type, shape));
    model_[kMainGraph].inputs.push_back(id);
    return {*this, id};
}

Wire GraphWriter::constant(const WeightPtr& weight) {
    const TensorId id = addValue(ValueType::of(weight->type(), weight->shape()));
    model_[id].weight = weight;
    model_[kMainGraph].initializers.push_back(id);
    return {*this, id};
}

Wire GraphWriter::add(std::string op, const std::vector<Wire>& inputs, const Shape& shape,
                      std::vector<Attribute> attributes, DType type) {
    std::vector<TensorId> ids;
    ids.reserve(inputs.size());
    for (const Wire& input : inputs)
        ids.push_back(input.valid() ? input.id : constant(Tensor::scalar(static_cast<float>(input.number))).id);
    return addLike({.op = std::move(op), .opset = kOpset, .attributes = std::move(attributes)}, std::move(ids),
                   {ValueType::of(type, shape)})[0];
}

std::vector<Wire> GraphWriter::addLike(const Node& like, std::vector<TensorId> inputs,
                                       const std::vector<ValueType>& outputs) {
    const NodeId id = model_.nodes.add({.name = formatted("gradient {}", model_.nodes.size()),
                                        .op = like.op,
                                        .domain = like.domain,
                                        .opset = like.opset,
                                        .inputs = std::move(inputs),
                                        .attributes = like.attributes,
                                        .graph = kMainGraph});
    model_.opsets.try_emplace(like.domain, like.opset);
    model_[kMainGraph].nodes.push_back(id);
    std::vector<Wire> wires;
    for (const ValueType& type : outputs) {
        const TensorId output = addValue(type);
        model_[output].producer = id;
        model_[id].outputs.push_back(output);
        wires.emplace_back(*this, output);
    }
    return wires;
}

Wire elementwise(std::string op, const std::vector<Wire>& operands, DType type) {
    Shape shape;
    for (const Wire& operand : operands) shape = broadcastShapes(shape, operand.shape());
    return std::ranges::find_if(operands, &Wire::valid)->graph->add(std::move(op), operands, shape, {}, type);
}

Wire reshaped(const Wire& x, const Shape& shape) {
    if (x.shape() == shape) return x;
    return x.graph->add("Reshape", {x, x.graph->integers(shape)}, shape, {{"allowzero", int64_t{1}}}, typeOf(x));
}

Wire expanded(const Wire& x, const Shape& shape) {
    return x.shape() == shape ? x : x.graph->add("Expand", {x, x.graph->integers(shape)}, shape);
}

Wire summedTo(const Wire& x, const Shape& shape) { return reducedTo("ReduceSum", x, shape); }
Wire averagedTo(const Wire& x, const Shape& shape) { return reducedTo("ReduceMean", x, shape); }

Wire narrowed(const Wire& x, size_t axis, int64_t first, int64_t count) {
    Shape shape = x.shape();
    if (std::exchange(shape[axis], count) == count) return x;
    GraphWriter& graph = *x.graph;
    return graph.add(
        "Slice",
        {x, graph.integers({first}), graph.integers({first + count}), graph.integers({static_cast<int64_t>(axis)})},
        shape);
}

Wire widened(const Wire& x, size_t axis, int64_t first, int64_t length) {
    Shape shape = x.shape();
    const int64_t after = length - first - shape[axis];
    const auto zeros = [&](int64_t count) {
        shape[axis] = count;
        return expanded(x.graph->constant(Tensor::scalar(0.0F)), shape);
    };
    std::vector<Wire> parts;
    if (first > 0) parts.push_back(zeros(first));
    parts.push_back(x);
    if (after > 0) parts.push_back(zeros(after));
    return joined(parts, axis);
}

Wire transposed(const Wire& x, const Shape& permutation) {
    const Shape before = x.shape();
    Shape shape;
    for (const int64_t axis : permutation) shape.push_back(before[axis]);
    return x.graph->add("Transpose", {x}, shape, {{"perm", permutation}});
}

Wire transposed(const Wire& x) {
    Shape order(x.shape().size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[order.size() - 2], order.back());
    return transposed(x, order);
}

Wire joined(const std::vector<Wire>& parts, size_t axis) {
    if (parts.size() == 1) return parts[0];
    Shape shape = parts[0].shape();
    for (size_t i = 1; i < parts.size(); ++i) shape[axis] += parts[i].shape()[axis];
    return parts[0].graph->add("Concat", parts, shape, {{"axis", static_cast<int64_t>(axis)}});
}

Wire product(const Wire& a, const Wire& b) {
    return a.graph->add("MatMul", {a, b}, MatMulShape(a.shape(), b.shape(), false).resultShape());
}

Wire scattered(const Wire& x, const Wire& indices, const Shape& shape) {
    const Shape given{elementCount(x.shape())};
    const Shape flat{elementCount(shape)};
    const Wire zeros = expanded(x.graph->constant(Tensor::scalar(0.0F)), flat);
    return reshaped(x.graph->add("ScatterElements", {zeros, reshaped(indices, given), reshaped(x, given)}, flat,
                                 {{"reduction", std::string("add")}}),
                    shape);
}

}  // namespace ql
