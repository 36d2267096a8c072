// Operators that read or write elements at indices given by a tensor, such as Gather and Scatter.
#include <utility>

#include "core/engine/registry.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

void gather(Call& call) {
    const size_t axis = call.axis(0);
    Shape shape = call[0].shape();
    Shape indices = call[1].values<int64_t>();
    for (int64_t& index : indices) index = checkedIndex(index, shape[axis]);
    shape.insert(shape.erase(shape.begin() + static_cast<int64_t>(axis)), call[1].shape().begin(),
                 call[1].shape().end());
    call.give(take(call[0], axis, indices).reshaped(shape));
}

/// A selection from a tensor in the plain layout: a run of `length` consecutive elements at each offset. Together the
/// runs form a tensor of `shape`.
struct ElementRuns {
    Shape offsets;
    int64_t length;
    Shape shape;
};

ElementRuns elementPlaces(const Tensor& x, const Tensor& indices, size_t axis) {
    ElementRuns places{indices.values<int64_t>(), 1, indices.shape()};
    for (size_t i = 0; i < std::max(x.rank(), indices.rank()); ++i)
        require(indices.rank() == x.rank() && (i == axis || places.shape[i] <= x.shape()[i]),
                "indices of shape {} do not fit shape {}", places.shape, x.shape());
    Shape strides = x.strides();
    const int64_t stride = std::exchange(strides[axis], 0);
    Shape position(x.rank());
    for (int64_t& offset : places.offsets) {
        offset = offsetOf(position, strides) + checkedIndex(offset, x.shape()[axis]) * stride;
        nextIndex(position, places.shape);
    }
    return places;
}

ElementRuns slicePlaces(const Tensor& x, const Tensor& indices, int64_t batchAxes) {
    const int64_t depth = indices.dim(-1);
    require(batchAxes >= 0 && batchAxes < indices.rank() && batchAxes + depth <= x.rank() &&
                std::equal(x.shape().begin(), x.shape().begin() + batchAxes, indices.shape().begin()),
            "indices of shape {} do not fit shape {}", indices.shape(), x.shape());
    Shape shape(indices.shape().begin(), indices.shape().end() - 1);
    ElementRuns places{Shape(elementCount(shape)), sizeFrom(x.shape(), batchAxes + depth)};
    const int64_t perBatch = sizeFrom(shape, batchAxes);
    const Shape values = indices.values<int64_t>();
    const Shape strides = x.strides();
    for (int64_t i = 0; i < std::ssize(places.offsets); ++i) {
        places.offsets[i] = i / perBatch * sizeFrom(x.shape(), batchAxes);
        for (int64_t k = 0; k < depth; ++k)
            places.offsets[i] += checkedIndex(values[i * depth + k], x.shape()[batchAxes + k]) * strides[batchAxes + k];
    }
    shape.insert(shape.end(), x.shape().begin() + batchAxes + depth, x.shape().end());
    places.shape = shape;
    return places;
}

Tensor readAt(const Tensor& x, const ElementRuns& places) {
    if (x.device() != nullptr && places.length > 0) {
        Shape runs = places.offsets;
        for (int64_t& run : runs) run /= places.length;
        return take(x.reshaped({x.size() / places.length, places.length}), 0, runs).reshaped(places.shape);
    }
    Tensor result(x.type(), places.shape);
    for (int64_t i = 0; i < std::ssize(places.offsets); ++i)
        copyElements(x, places.offsets[i], result, i * places.length, places.length);
    return result;
}

void writeAt(Call& call, const ElementRuns& places) {
    const Tensor& updates = call[2];
    require(updates.shape() == places.shape && updates.type() == call[0].type(), "the updates are {} {}, not {} {}",
            updates.type(), updates.shape(), call[0].type(), places.shape);
    const std::string reduction = call.node.word("reduction", "none");
    if (reduction == "none") {
        call.give(call[0].clone());
        for (int64_t i = 0; i < std::ssize(places.offsets); ++i)
            copyElements(updates, i * places.length, call.outputs[0], places.offsets[i], places.length);
        return;
    }
    const size_t kind = std::string_view("add mul max min").find(reduction);
    withWideType(updates.type(), [&]<class T>(T) {
        const Tensor result = call[0].to(kDTypeOf<T>).clone();
        const std::vector<T> values = updates.values<T>();
        for (int64_t i = 0; i < std::ssize(values); ++i) {
            T& target = result.data<T>()[places.offsets[i / places.length] + i % places.length];
            target = std::array<T, 4>{target + values[i], target * values[i], std::max(target, values[i]),
                                      std::min(target, values[i])}[kind / 4];
        }
        call.give(result.to(updates.type()));
    });
}

void scatterElements(Call& call) { writeAt(call, elementPlaces(call[0], call[1], call.axis(0))); }

Shape nonZeroOffsets(const Tensor& x) {
    const Tensor truths = x.to(DType::Bool);
    Shape offsets;
    for (int64_t i = 0; i < x.size(); ++i)
        if (truths.data()[i] != 0) offsets.push_back(i);
    return offsets;
}

void nonZero(Call& call) {
    const Shape offsets = nonZeroOffsets(call[0]);
    const Shape shape = call[0].rank() > 0 ? call[0].shape() : Shape{1};
    const Shape strides = plainStrides(shape);
    Shape indices;
    for (size_t axis = 0; axis < shape.size(); ++axis)
        for (const int64_t offset : offsets) indices.push_back(offset / strides[axis] % shape[axis]);
    call.give(Tensor::of(indices, {std::ssize(shape), std::ssize(offsets)}));
}

void compress(Call& call) {
    const Tensor x = call.node.find("axis") != nullptr ? call[0] : call[0].reshaped({call[0].size()});
    const size_t axis = normalAxis(call.node.integer("axis", 0), x.rank());
    Shape indices = nonZeroOffsets(call[1]);
    std::erase_if(indices, [&](int64_t index) { return index >= x.shape()[axis]; });
    call.give(take(x, axis, indices));
}

void topK(Call& call) {
    const size_t axis = call.axis(-1);
    const int64_t count = call.has(1) ? call[1].item<int64_t>() : call.node.need<int64_t>("k");
    const Tensor indices = rankAlong(call[0], axis, count, call.node.flag("largest", true));
    call.give(readAt(call[0], elementPlaces(call[0], indices, axis)));
    call.give(indices, 1);
}

}  // namespace

Operators indexingOperators() {
    return {
        {"Compress", compress, kAnyType},
        {"Gather", gather, kAnyType | kAnyLayout},
        {"GatherElements",
         [](Call& call) { call.give(readAt(call[0], elementPlaces(call[0], call[1], call.axis(0)))); }, kAnyType},
        {"GatherND",
         [](Call& call) {
             call.give(readAt(call[0], slicePlaces(call[0], call[1], call.node.integer("batch_dims", 0))));
         },
         kAnyType},
        {"NonZero", nonZero},
        {"Scatter", scatterElements, kAnyType},
        {"ScatterElements", scatterElements, kAnyType},
        {"ScatterND", [](Call& call) { writeAt(call, slicePlaces(call[0], call[1], 0)); }, kAnyType},
        {"TopK", topK},
    };
}

}  // namespace ql
