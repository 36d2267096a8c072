// Writes a graph of ordinary ONNX nodes with fixed shapes, as ordinary arithmetic: `g * (1 - y * y)`.
#pragma once

#include "core/model/model.h"

namespace ql {

class GraphWriter;

/// A tensor of the graph that is being written, or a number that joins the graph of whatever it is combined with.
struct Wire {
    // NOLINTNEXTLINE(google-explicit-constructor,hicpp-explicit-conversions): numbers stand in formulas as they are
    Wire(double value = 0) : number(value) {}
    Wire(GraphWriter& owner, TensorId tensor) : graph(&owner), id(tensor) {}

    bool valid() const { return graph != nullptr; }
    Shape shape() const;

    GraphWriter* graph = nullptr;
    TensorId id;
    double number = 0;
};

/// Holds the graph. Its wires point to it, so it never moves.
class GraphWriter {
public:
    GraphWriter();
    GraphWriter(const GraphWriter&) = delete;
    GraphWriter& operator=(const GraphWriter&) = delete;

    Wire input(DType type, const Shape& shape);
    Wire constant(const WeightPtr& weight);
    Wire constant(Tensor value) { return constant(makeWeight(std::move(value))); }
    Wire integers(const Shape& values) { return constant(Tensor::of(values)); }

    /// Adds a node of the default domain whose one output has this shape and type.
    Wire add(std::string op, const std::vector<Wire>& inputs, const Shape& shape,
             std::vector<Attribute> attributes = {}, DType type = DType::Float32);
    /// Adds a node with the operator, domain, opset and attributes of `like`. An invalid id omits an input.
    std::vector<Wire> addLike(const Node& like, std::vector<TensorId> inputs, const std::vector<ValueType>& outputs);

    const Model& model() const { return model_; }

private:
    TensorId addValue(ValueType type);

    Model model_;
};

/// Applies an element-wise operator with broadcasting. At least one operand must belong to a graph.
Wire elementwise(std::string op, const std::vector<Wire>& operands, DType type = DType::Float32);

inline Wire operator+(const Wire& a, const Wire& b) { return elementwise("Add", {a, b}); }
inline Wire operator-(const Wire& a, const Wire& b) { return elementwise("Sub", {a, b}); }
inline Wire operator*(const Wire& a, const Wire& b) { return elementwise("Mul", {a, b}); }
inline Wire operator/(const Wire& a, const Wire& b) { return elementwise("Div", {a, b}); }
inline Wire operator-(const Wire& a) { return elementwise("Neg", {a}); }
inline Wire less(const Wire& a, const Wire& b) { return elementwise("Less", {a, b}, DType::Bool); }
inline Wire equal(const Wire& a, const Wire& b) { return elementwise("Equal", {a, b}, DType::Bool); }
inline Wire where(const Wire& condition, const Wire& a, const Wire& b) {
    return elementwise("Where", {condition, a, b});
}

// Each of these adds no node if there is nothing to do.
Wire reshaped(const Wire& x, const Shape& shape);
Wire expanded(const Wire& x, const Shape& shape);
/// Sums over the axes along which a tensor of `shape` would be broadcast to that of `x`. The result has `shape`.
Wire summedTo(const Wire& x, const Shape& shape);
/// Like summedTo(), but takes the mean.
Wire averagedTo(const Wire& x, const Shape& shape);
Wire narrowed(const Wire& x, size_t axis, int64_t first, int64_t count);
/// The opposite of narrowed(): places `x` at `first` in an axis of `length` zeros.
Wire widened(const Wire& x, size_t axis, int64_t first, int64_t length);

Wire transposed(const Wire& x, const Shape& permutation);
/// Swaps the last two axes.
Wire transposed(const Wire& x);
Wire joined(const std::vector<Wire>& parts, size_t axis);
/// Multiplies matrices, or broadcast batches of them.
Wire product(const Wire& a, const Wire& b);
/// Adds each element of `x` to a tensor of zeros, at the flat index that `indices` has for it.
Wire scattered(const Wire& x, const Wire& indices, const Shape& shape);

}  // namespace ql
