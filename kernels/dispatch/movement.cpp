#include "kernels/movement.h"

#include <cstring>

#include "kernels/device/kernels.h"
#include "kernels/parallel.h"
#include "kernels/strided.h"

namespace ql {
namespace {

/// Calls `work` with a null pointer to a type that copies like `type`.
template <class Work>
void withStorage(DType type, const Work& work) {
    if (type == DType::String) return work(static_cast<std::string*>(nullptr));
    switch (elementSize(type)) {
        case 1: return work(static_cast<uint8_t*>(nullptr));
        case 2: return work(static_cast<uint16_t*>(nullptr));
        case 4: return work(static_cast<uint32_t*>(nullptr));
        case 8: return work(static_cast<uint64_t*>(nullptr));
        default: unsupported("{} values cannot be moved natively", type);
    }
}

/// The walk's last two axes are a matrix transposition. Each square goes through a buffer, so that whole cache lines
/// are read and written whatever the strides.
template <class T>
void gatherTransposed(const StridedWalk& walk, const T* source, T* out, int64_t count) {
    constexpr int64_t kTile = sizeof(T) < 4 ? 64 : 32;
    constexpr int64_t kFewColumns = 8;  // such as a picture's colours, whose rows share cache lines without a buffer
    const size_t outerAxes = walk.sizes.size() - 2;
    const int64_t rows = walk.sizes[outerAxes];
    const int64_t columns = walk.sizes.back();
    const int64_t stride = walk.strides.back();
    const int64_t across = ceilDiv(columns, kTile);
    const int64_t tiles = across * ceilDiv(rows, kTile);
    const int64_t grain = grainFor(std::min(rows, kTile) * std::min(columns, kTile));
    parallelFor(count / (rows * columns) * tiles, grain, [&](int64_t first, int64_t last) {
        std::array<T, kTile * kTile> square;
        for (int64_t task = first; task < last; ++task) {
            const int64_t row = task % tiles / across * kTile;
            const int64_t column = task % across * kTile;
            const int64_t height = std::min(kTile, rows - row);
            const int64_t width = std::min(kTile, columns - column);
            const T* from = source + walk.offsetAt(task / tiles, outerAxes) + column * stride + row;
            T* to = out + (task / tiles * rows + row) * columns + column;
            if (columns < kFewColumns) {
                for (int64_t i = 0; i < width; ++i, from += stride)
                    for (int64_t k = 0; k < height; ++k) to[k * columns + i] = from[k];
                continue;
            }
            for (int64_t i = 0; i < width; ++i, from += stride)
                for (int64_t k = 0; k < height; ++k) square[k * kTile + i] = from[k];
            for (int64_t k = 0; k < height; ++k) std::copy_n(&square[k * kTile], width, to + k * columns);
        }
    });
}

/// A tensor's memory as [outer, axis, inner].
struct AroundAxis {
    AroundAxis(const Tensor& x, size_t axis) : inner(x.strides()[axis]), length(x.shape()[axis]) {
        outer = x.size() == 0 ? 0 : x.size() / (inner * length);
    }
    int64_t inner, length, outer;
};

}  // namespace

void copyElements(const Tensor& from, int64_t fromOffset, const Tensor& to, int64_t toOffset, int64_t count) {
    if (from.device() != nullptr || to.device() != nullptr) {
        if (from.device() != to.device()) unsupported("elements cannot be copied between a device and the CPU");
        device::copy({count}, {from, {1}, fromOffset}, {to, {1}, toOffset});
    } else if (from.type() == DType::String) {
        std::copy_n(from.data<std::string>() + fromOffset, count, to.data<std::string>() + toOffset);
    } else {
        const size_t size = elementSize(from.type());
        std::memcpy(to.data() + toOffset * size, from.data() + fromOffset * size, count * size);
    }
}

Tensor gatherStrided(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset) {
    // Nothing writes to a tensor on a device once it is made, so the whole of one needs no copy.
    if (x.device() != nullptr && x.layout() == Layout::Plain && x.size() > 0 && elementCount(shape) == x.size() &&
        StridedWalk(shape, strides).contiguous())
        return x.reshaped(shape);
    Tensor result(x.type(), shape, Layout::Plain, x.device());
    if (result.size() == 0) return result;
    if (x.device() != nullptr) {
        device::copy(shape, {x, strides, offset}, {result, result.strides()});
        return result;
    }
    const StridedWalk walk(shape, strides);
    const size_t rank = walk.sizes.size();
    withStorage(x.type(), [&]<class T>(T*) {
        const T* source = x.data<T>() + offset;
        T* out = result.data<T>();
        if (rank >= 2 && walk.strides[rank - 2] == 1 && walk.strides.back() > 1)
            return gatherTransposed(walk, source, out, result.size());
        parallelFor(result.size(), grainFor(0),
                    [&](int64_t first, int64_t last) { walk.gather(source, first, last - first, out + first); });
    });
    return result;
}

Tensor transpose(const Tensor& x, const Shape& permutation) {
    const Shape axes = axisOrder(x.rank(), Layout::Plain);
    require(std::ranges::is_permutation(permutation, axes), "{} is not a permutation of {} axes", permutation,
            x.rank());
    const Shape from = x.strides();
    Shape shape;
    Shape strides;
    for (const int64_t axis : permutation) {
        shape.push_back(x.shape()[axis]);
        strides.push_back(from[axis]);
    }
    if (x.layout() == Layout::Plain && StridedWalk(shape, strides).contiguous()) return x.reshaped(shape);
    return gatherStrided(x, shape, strides);
}

Tensor broadcastTo(const Tensor& x, const Shape& shape) {
    return x.shape() == shape ? x.plain() : gatherStrided(x, shape, broadcastStrides(x.shape(), x.strides(), shape));
}

Tensor narrow(const Tensor& x, size_t axis, int64_t first, int64_t count) {
    require(axis < x.rank() && first >= 0 && count >= 0 && count <= x.shape()[axis] - first,
            "indices {} to {} of axis {} lie outside shape {}", first, first + count, axis, x.shape());
    Shape shape = x.shape();
    shape[axis] = count;
    const Shape strides = x.strides();
    return gatherStrided(x, shape, strides, first * strides[axis]);
}

Tensor select(const Tensor& x, size_t axis, int64_t index) {
    const Tensor slice = narrow(x, axis, index, 1);
    Shape shape = slice.shape();
    shape.erase(shape.begin() + static_cast<int64_t>(axis));
    return slice.reshaped(shape);
}

Tensor concat(const std::vector<Tensor>& parts, int64_t axis) {
    require(!parts.empty(), "there is nothing to join");
    const Tensor& head = parts.front();
    const size_t along = normalAxis(axis, head.rank());
    Shape shape = head.shape();
    shape[along] = 0;
    for (const Tensor& part : parts) {
        Shape expected = head.shape();
        if (part.rank() == head.rank()) expected[along] = part.shape()[along];
        require(part.shape() == expected && part.type() == head.type(), "cannot join {} {} and {} {} along axis {}",
                head.type(), head.shape(), part.type(), part.shape(), axis);
        shape[along] += expected[along];
    }
    if (head.device() != nullptr && shape == head.shape()) return head;
    Tensor result(head.type(), shape, head.layout(), head.device());
    const AroundAxis to(result, along);
    int64_t position = 0;
    for (const Tensor& part : parts) {
        const int64_t run = part.shape()[along] * to.inner;
        const Tensor source = part.on(result.device()).inLayout(result.layout());
        if (result.device() != nullptr) {
            device::copy({to.outer, run}, {source, {run, 1}}, {result, {to.length * to.inner, 1}, position});
        } else {
            parallelFor(to.outer, grainFor(run), [&](int64_t first, int64_t last) {
                for (int64_t i = first; i < last; ++i)
                    copyElements(source, i * run, result, i * to.length * to.inner + position, run);
            });
        }
        position += run;
    }
    return result;
}

Tensor stack(std::vector<Tensor> parts, int64_t axis) {
    for (Tensor& part : parts) {
        Shape shape = part.shape();
        shape.insert(shape.begin() + static_cast<int64_t>(normalAxis(axis, part.rank() + 1)), 1);
        part = part.reshaped(shape);
    }
    return concat(parts, axis);
}

Tensor padToMultiple(const Tensor& x, size_t axis, int64_t multiple) {
    Shape shape = x.shape();
    shape[axis] = (multiple - shape[axis] % multiple) % multiple;
    if (shape[axis] == 0) return x;
    return concat({x, Tensor::zeros(x.type(), shape, x.device())}, static_cast<int64_t>(axis));
}

Tensor take(const Tensor& x, size_t axis, const std::vector<int64_t>& indices, const Tensor& filler) {
    Shape shape = x.shape();
    shape[axis] = std::ssize(indices);
    Tensor result(x.type(), shape, x.layout(), x.device());
    const Tensor source = x.inLayout(result.layout());
    if (x.device() != nullptr) {
        device::take(source, axis, indices, filler, result);
        return result;
    }
    const AroundAxis to(result, axis);
    const int64_t length = x.shape()[axis];
    withStorage(x.type(), [&]<class T>(T*) {
        parallelFor(to.outer * to.length, grainFor(to.inner), [&](int64_t first, int64_t last) {
            const T* from = source.data<T>() + first / to.length * length * to.inner;
            T* out = result.data<T>() + first * to.inner;
            for (int64_t i = first, k = first % to.length; i < last; ++i, out += to.inner) {
                if (indices[k] < 0) {
                    std::fill_n(out, to.inner, *filler.data<T>());
                } else {
                    std::copy_n(from + indices[k] * to.inner, to.inner, out);
                }
                if (++k == to.length) {
                    k = 0;
                    from += length * to.inner;
                }
            }
        });
    });
    return result;
}

}  // namespace ql
