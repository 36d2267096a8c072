// Operators that reshape or rearrange a tensor.
#include "kernels/movement.h"

#include <numeric>

#include "core/engine/registry.h"

namespace ql {
namespace {

/// Clamps a size or offset that comes from a model file, so that arithmetic on it cannot overflow.
int64_t bounded(int64_t value) { return std::clamp(value, -2 * kMaxElements, 2 * kMaxElements); }

void shapeOf(Call& call) {
    const Shape& shape = call[0].shape();
    const int64_t rank = std::ssize(shape);
    const auto position = [&](int64_t given) { return std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank); };
    const int64_t first = position(call.node.integer("start", 0));
    const int64_t last = std::max(first, position(call.node.integer("end", rank)));
    call.give(Tensor::of(Shape(shape.begin() + first, shape.begin() + last)));
}

void reshape(Call& call) {
    const Tensor& x = call[0];
    Shape shape = call[1].values<int64_t>();
    for (size_t i = 0; i < shape.size(); ++i)
        if (shape[i] == 0 && !call.node.flag("allowzero")) shape[i] = x.dim(static_cast<int64_t>(i));
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        const int64_t known = elementCount(shape);
        require(known > 0 && x.size() % known == 0, "cannot reshape {} to {}", x.shape(), call[1].values<int64_t>());
        *free = x.size() / known;
    }
    call.give(x.reshaped(shape));
}

void flatten(Call& call) {
    const Shape& shape = call[0].shape();
    const size_t axis = call.node.integer("axis", 1) == shape.size() ? shape.size() : call.axis(1);
    call.give(call[0].reshaped({sizeBetween(shape, 0, axis), sizeFrom(shape, axis)}));
}

void squeeze(Call& call) {
    Shape shape = call[0].shape();
    const Shape axes = call.integers(1, "axes").value_or(Shape());
    for (const int64_t axis : axes) {
        require(call[0].dim(axis) == 1, "axis {} of {} is not of size 1", axis, call[0].shape());
        shape[normalAxis(axis, shape.size())] = -1;
    }
    std::erase(shape, axes.empty() ? 1 : -1);
    call.give(call[0].reshaped(shape));
}

void unsqueeze(Call& call) {
    const Shape axes = call.integers(1, "axes").value_or(Shape());
    Shape shape(call[0].rank() + axes.size(), -1);
    for (const int64_t axis : axes) shape[normalAxis(axis, shape.size())] = 1;
    require(std::ranges::count(shape, 1) == axes.size(), "axes {} repeat", axes);
    auto next = call[0].shape().begin();
    for (int64_t& size : shape)
        if (size < 0) size = *next++;
    call.give(call[0].reshaped(shape));
}

void transposed(Call& call) {
    Shape reversed(call[0].rank());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    call.give(transpose(call[0], call.node.integers("perm", reversed)));
}

void joined(Call& call) {
    std::vector<Tensor> parts = call.inputs;
    // Runtimes ignore an empty input whatever its other dimensions are, and exporters rely on that.
    if (std::ranges::any_of(parts, &Tensor::size))
        std::erase_if(parts, [](const Tensor& part) { return part.size() == 0; });
    call.give(concat(parts, call.node.integer("axis", 1)));
}

void split(Call& call) {
    const size_t axis = call.axis(0);
    const int64_t length = call[0].shape()[axis];
    const int64_t count = std::ssize(call.outputs);
    Shape sizes = call.integers(1, "split").value_or(Shape());
    for (int64_t left = length; std::ssize(sizes) < count && !call.has(1); left -= sizes.back())
        sizes.push_back(std::min(left, ceilDiv(length, count)));
    require(std::ssize(sizes) == count, "it has {} outputs for sizes {}", count, sizes);
    int64_t first = 0;
    for (int64_t i = 0; i < count; first += sizes[i++]) call.give(narrow(call[0], axis, first, bounded(sizes[i])), i);
    require(first == length, "sizes {} do not add up to {}", sizes, length);
}

void slice(Call& call) {
    const Tensor& x = call[0];
    const Shape starts = call.integers(1, "starts").value_or(Shape());
    const Shape ends = call.integers(2, "ends").value_or(Shape());
    const Shape axes = call.integers(3, "axes").value_or(axisOrder(starts.size(), Layout::Plain));
    const Shape steps = call.integers(4, "steps").value_or(Shape(starts.size(), 1));
    require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
            "starts, ends, axes and steps differ in length");
    Shape shape = x.shape();
    Shape strides = x.strides();
    int64_t offset = 0;
    for (size_t i = 0; i < starts.size(); ++i) {
        const size_t axis = normalAxis(axes[i], x.rank());
        const int64_t length = shape[axis];
        const int64_t step = std::clamp(steps[i], -length - 1, length + 1);
        require(step != 0, "a step is zero");
        const auto position = [&](int64_t given, int64_t least) {
            return std::max(least, std::min(given < 0 ? given + length : given, step > 0 ? length : length - 1));
        };
        const int64_t first = position(starts[i], 0);
        const int64_t span = position(ends[i], step > 0 ? 0 : -1) - first;
        shape[axis] = length == 0 ? 0 : std::max<int64_t>(0, ceilDiv(step > 0 ? span : -span, std::abs(step)));
        offset += first * strides[axis];
        strides[axis] *= step;
    }
    call.give(gatherStrided(x, shape, strides, offset));
}

void tile(Call& call) {
    const Tensor& x = call[0];
    const Shape repeats = call[1].values<int64_t>();
    require(repeats.size() == x.rank(), "repeats {} do not fit shape {}", repeats, x.shape());
    Shape shape;
    Shape sizes;
    Shape strides;
    for (size_t axis = 0; axis < x.rank(); ++axis) {
        shape.push_back(elementCount(Shape{repeats[axis], x.shape()[axis]}));
        sizes.insert(sizes.end(), {repeats[axis], x.shape()[axis]});
        strides.insert(strides.end(), {0, x.strides()[axis]});
    }
    call.give(gatherStrided(x, sizes, strides).reshaped(shape));
}

/// Returns the index of the element that position `i` of a padded axis reads, or -1 for the constant value. `i` is
/// relative to the start of the unpadded axis.
int64_t paddedIndex(int64_t i, int64_t length, const std::string& mode) {
    if (i >= 0 && i < length) return i;
    if (mode == "constant") return -1;
    require(length > 0, "an empty axis cannot be padded by {}", mode);
    if (mode == "edge" || length == 1) return std::clamp<int64_t>(i, 0, length - 1);
    const int64_t period = mode == "wrap" ? length : 2 * length - 2;
    const int64_t phase = (i % period + period) % period;
    return phase < length ? phase : period - phase;
}

void pad(Call& call) {
    Tensor x = call[0];
    const Shape pads = call.integers(1, "pads").value_or(Shape());
    const Shape axes = call.has(3) ? call[3].values<int64_t>() : axisOrder(x.rank(), Layout::Plain);
    require(pads.size() == 2 * axes.size(), "pads {} do not fit {} axes", pads, axes.size());
    const std::string mode = call.node.word("mode", "constant");
    const Tensor filler = (call.has(2) && call[2].size() > 0 ? call[2] : Tensor::scalar(call.node.real("value", 0)))
                              .on(nullptr)
                              .to(x.type());
    for (size_t i = 0; i < axes.size(); ++i) {
        const size_t axis = normalAxis(axes[i], x.rank());
        const int64_t before = bounded(pads[i]);
        const int64_t after = bounded(pads[i + axes.size()]);
        if (before == 0 && after == 0) continue;
        const int64_t cut = std::max<int64_t>(-before, 0);  // negative pads crop first
        const int64_t kept = x.shape()[axis] - cut - std::max<int64_t>(-after, 0);
        std::vector<int64_t> indices(elementCount(Shape{x.shape()[axis] + before + after}));
        for (int64_t k = 0; k < std::ssize(indices); ++k) {
            const int64_t index = paddedIndex(k - before - cut, kept, mode);
            indices[k] = index < 0 ? index : index + cut;
        }
        x = take(x, axis, indices, filler);
    }
    call.give(x);
}

int64_t blockSize(const Call& call) {
    const int64_t block = call.node.need<int64_t>("blocksize");
    require(call[0].rank() == 4 && block > 0 && block < 65536, "blocks of {} do not fit shape {}", block,
            call[0].shape());
    return block;
}

void depthToSpace(Call& call) {
    const int64_t b = blockSize(call);
    const Shape& s = call[0].shape();
    const int64_t channels = s[1] / (b * b);
    const Tensor moved = call.node.word("mode", "DCR") == "DCR"
                             ? transpose(call[0].reshaped({s[0], b, b, channels, s[2], s[3]}), {0, 3, 4, 1, 5, 2})
                             : transpose(call[0].reshaped({s[0], channels, b, b, s[2], s[3]}), {0, 1, 4, 2, 5, 3});
    call.give(moved.reshaped({s[0], channels, s[2] * b, s[3] * b}));
}

void spaceToDepth(Call& call) {
    const int64_t b = blockSize(call);
    const Shape& s = call[0].shape();
    const Shape order = call.node.word("mode", "DCR") == "DCR" ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4};
    const Tensor moved = transpose(call[0].reshaped({s[0], s[1], s[2] / b, b, s[3] / b, b}), order);
    call.give(moved.reshaped({s[0], s[1] * b * b, s[2] / b, s[3] / b}));
}

void triangle(Call& call) {
    const Tensor& x = call[0];
    const int64_t rows = x.dim(-2);
    const int64_t columns = x.dim(-1);
    const int64_t diagonal = call.has(1) ? bounded(call[1].item<int64_t>()) : 0;
    const bool upper = call.node.flag("upper", true);
    const Tensor result = Tensor::zeros(x.type(), x.shape());
    for (int64_t row = 0; row * columns < x.size(); ++row) {
        const int64_t edge = std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
        const int64_t first = row * columns + (upper ? edge : 0);
        copyElements(x, first, result, first, upper ? columns - edge : edge);
    }
    call.give(result);
}

}  // namespace

Operators movementOperators() {
    constexpr unsigned kAny = kAnyLayout | kAnyType;
    return {
        {"Concat", joined, kAny},
        {"DepthToSpace", depthToSpace, kAny},
        {"Expand",
         [](Call& call) {
             call.give(broadcastTo(call[0], broadcastShapes(call[0].shape(), call[1].values<int64_t>())));
         },
         kAny},
        {"Flatten", flatten, kAny},
        {"Pad", pad, kAnyLayout},
        {"Reshape", reshape, kAny},
        {"Shape", shapeOf, kAny},
        {"Size", [](Call& call) { call.give(Tensor::scalar(call[0].size())); }, kAny},
        {"Slice", slice, kAny},
        {"SpaceToDepth", spaceToDepth, kAny},
        {"Split", split, kAny},
        {"Squeeze", squeeze, kAny},
        {"Tile", tile, kAny},
        {"Transpose", transposed, kAny},
        {"Trilu", triangle, kAnyType},
        {"Unsqueeze", unsqueeze, kAny},
    };
}

}  // namespace ql
