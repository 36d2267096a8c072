#include "core/quant/rounding/block_rounding.h"

#include "kernels/movement.h"

namespace ql {

ColumnReader::ColumnReader(const Weight& matrix, bool columnsFirst)
    : stored_((matrix.transposeOf() != nullptr ? *matrix.transposeOf() : matrix).value()),
      columnsFirst_(columnsFirst != (matrix.transposeOf() != nullptr)) {}

Tensor ColumnReader::take(const std::vector<int64_t>& indices) const {
    return columnsFirst_ ? transpose(ql::take(stored_, 0, indices), {1, 0}) : ql::take(stored_, 1, indices);
}

void ColumnReader::forEachPart(const std::function<void(int64_t first, const Tensor& part)>& use,
                               int64_t multiple) const {
    const int64_t step = ceilDiv(std::max<int64_t>(384, (1 << 21) / depth()), multiple) * multiple;
    for (int64_t first = 0; first < columns(); first += step) {
        const Tensor part = narrow(stored_, columnsFirst_ ? 0 : 1, first, std::min(step, columns() - first));
        use(first, columnsFirst_ ? transpose(part, {1, 0}) : part);
    }
}

BlockWeights roundInBlocks(const Weight& matrix, bool columnsFirst, const WeightFormat& format, bool searchesClipping,
                           WeightStore& store) {
    // A table and its transpose give the same blocks.
    if (matrix.transposeOf() != nullptr)
        return roundInBlocks(*matrix.transposeOf(), !columnsFirst, format, searchesClipping, store);
    const Key key = matrix.key().with(formatted("blocks {}", Shape{columnsFirst ? 1 : 0, format.block, format.bits,
                                                                   format.hasZeros ? 1 : 0, searchesClipping ? 1 : 0}));
    BlockMatrix rounded{matrix.shape()[columnsFirst ? 0 : 1], matrix.shape()[columnsFirst ? 1 : 0], format.block,
                        format.bits};
    std::optional<BlockMatrix> made;
    const auto make = [&]() -> const BlockMatrix& {
        if (made) return *made;
        made = BlockMatrix::blank(rounded.columns, rounded.depth, format.block, format.bits, format.hasZeros);
        ColumnReader(matrix, columnsFirst).forEachPart([&](int64_t first, const Tensor& part) {
            Grid grid = format.grid();
            cpu::fitBlocks(grid, part,
                           searchesClipping ? broadcastTo(Tensor::scalar(1.0F), {rounded.depth}) : Tensor());
            made->put(first, cpu::roundToNearest(part, grid), grid.scales, grid.zeros);
        });
        return *made;
    };
    rounded.levels = store.get(key, [&] { return make().levels; });
    rounded.scales = store.get(key.with("scales"), [&] { return make().scales; });
    if (format.hasZeros) rounded.zeros = store.get(key.with("zeros"), [&] { return make().zeros; });
    return {rounded, std::make_shared<const Weight>(rounded.levels, key)};
}

}  // namespace ql
