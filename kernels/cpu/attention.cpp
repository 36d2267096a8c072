#include "kernels/cpu/attention.h"

#include "kernels/cpu/panel_weights.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"
#include "kernels/rows.h"

namespace ql::cpu {
namespace {

Shape batchOf(const Tensor& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Shape withLast(Shape shape, int64_t size) {
    shape.back() = size;
    return shape;
}

bool broadcastsTo(const Shape& part, const Shape& whole) {
    return part.size() <= whole.size() && std::equal(part.rbegin(), part.rend(), whole.rbegin(),
                                                     [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

bool suits(const Attention& given) {
    const auto& [queries, keys, values, factor, mask, scaling] = given;
    for (const Tensor* x : {&queries, &keys, &values})
        if (x->type() != DType::Float32 || x->size() == 0 || x->rank() < 3 || batchOf(*x) != batchOf(queries))
            return false;
    const Shape scores = withLast(queries.shape(), keys.dim(-1));
    const auto fits = [&](const Tensor& x) { return x.type() == DType::Float32 && broadcastsTo(x.shape(), scores); };
    return queries.dim(-2) >= kTileRows && queries.dim(-1) == keys.dim(-2) && keys.dim(-1) == values.dim(-2) &&
           (!factor.valid() || (factor.size() == 1 && fits(factor))) && (!mask.valid() || fits(mask));
}

/// One matrix of a plain tensor's batch, packed.
class RightMatrix {
public:
    RightMatrix(const Tensor& all, int64_t index)
        : sizes_{1, 0, all.dim(-2), all.dim(-1)},
          panels_(packFloats(sizes_,
                             select(all.reshaped({elementCount(batchOf(all)), sizes_.depth, sizes_.columns}), 0, index),
                             false)) {}

    void multiply(const float* rows, int64_t count, float* result) const {
        const int64_t width = panelWidth();
        PanelTask task{Words::Floats, reinterpret_cast<const char*>(rows), nullptr, count, sizes_.depth};
        task.resultPitch = sizes_.columns;
        for (int64_t panel = 0; panel < sizes_.panels(); ++panel) {
            task.panel = task.nextPanel = panels_[panel];
            task.columns = std::min(width, sizes_.columns - panel * width);
            task.result = result + panel * width;
            multiplyPanel(task, bare_);
        }
    }

private:
    PanelSizes sizes_;
    Panels panels_;
    Operands bare_;
};

/// The mask of some rows of one matrix of the scores.
Tensor maskOf(const Tensor& mask, const Shape& scores, int64_t matrix, int64_t row, int64_t count) {
    const Shape strides = broadcastStrides(mask.shape(), mask.strides(), scores);
    const size_t rowAxis = scores.size() - 2;
    int64_t offset = row * strides[rowAxis];
    for (size_t axis = rowAxis; axis-- > 0; matrix /= scores[axis]) offset += matrix % scores[axis] * strides[axis];
    return gatherStrided(mask, {strides[rowAxis] == 0 ? 1 : count, scores.back()}, {strides[rowAxis], strides.back()},
                         offset);
}

/// Overwrites the scores.
Tensor scaledAndMasked(const Tensor& scores, const Attention& attention, const Tensor& mask) {
    if (!attention.factor.valid() && !mask.valid()) return scores;
    Program program;
    program.offer(scores);
    Expr value = load(program, scores);
    if (attention.factor.valid()) value = compute(attention.scaling, value, attention.factor.item<float>());
    return evaluate(mask.valid() ? value + load(program, mask) : value, DType::Float32);
}

/// Divides the rows of a batch of matrices among the threads, in blocks whose `length` values a row stay in L2.
/// `workOn(matrix)` gives the function that takes each block's first row and count.
template <class WorkOn>
void forEachBlock(const Tensor& x, int64_t length, const WorkOn& workOn) {
    constexpr int64_t kBlockValues = 48 << 10;
    const int64_t rows = x.dim(-2);
    const int64_t blockRows = std::max<int64_t>(kBlockValues / length / kTileRows, 1) * kTileRows;
    const int64_t blocks = ceilDiv(rows, blockRows);
    const int64_t grain = grainFor(std::min(rows, blockRows) * length);
    parallelFor(elementCount(batchOf(x)) * blocks, grain, [&](int64_t block, int64_t last) {
        while (block < last) {
            const int64_t matrix = block / blocks;
            const auto work = workOn(matrix);
            for (int64_t row = block % blocks * blockRows; block < last && row < rows; ++block, row += blockRows)
                work(row, std::min(blockRows, rows - row));
        }
    });
}

float* rowOf(const Tensor& x, int64_t matrix, int64_t row) {
    return x.data<float>() + (matrix * x.dim(-2) + row) * x.dim(-1);
}

}  // namespace

Tensor multiplyBatch(const Tensor& x, const Tensor& w) {
    const Tensor left = x.plain();
    const Tensor right = w.plain();
    Tensor result(DType::Float32, withLast(x.shape(), w.dim(-1)));
    forEachBlock(left, std::max(w.dim(-2), w.dim(-1)), [&](int64_t matrix) {
        return [&, matrix, packed = RightMatrix(right, matrix)](int64_t row, int64_t count) {
            packed.multiply(rowOf(left, matrix, row), count, rowOf(result, matrix, row));
        };
    });
    return result;
}

Tensor attend(const Attention& attention) {
    if (!suits(attention)) return {};
    const Tensor queries = attention.queries.plain();
    const Tensor keys = attention.keys.plain();
    const Tensor values = attention.values.plain();
    const int64_t length = keys.dim(-1);
    const Shape allScores = withLast(queries.shape(), length);
    Tensor result(DType::Float32, withLast(queries.shape(), values.dim(-1)));
    forEachBlock(queries, length, [&](int64_t matrix) {
        return [&, matrix, packedKeys = RightMatrix(keys, matrix), packedValues = RightMatrix(values, matrix)](
                   int64_t row, int64_t count) {
            const Tensor scores(DType::Float32, {count, length});
            packedKeys.multiply(rowOf(queries, matrix, row), count, scores.data<float>());
            const Tensor mask =
                attention.mask.valid() ? maskOf(attention.mask, allScores, matrix, row, count) : Tensor();
            const Tensor shares = softmaxRowsInPlace(scaledAndMasked(scores, attention, mask), length);
            packedValues.multiply(shares.data<float>(), count, rowOf(result, matrix, row));
        };
    });
    return result;
}

}  // namespace ql::cpu
