#include "kernels/cpu/integer_product.h"

#include "kernels/cpu/integer_tile.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

/// For each group, [rows, depth] times [depth, columns]. The result is [rows, groups × columns].
struct Sizes {
    int64_t groups, rows, depth, columns;

    int64_t evenDepth() const { return ceilDiv(depth, 2) * 2; }
    int64_t panels() const { return ceilDiv(columns, panelWidth()); }
};

/// Writes one row of the left matrix, centred.
using RowReader = std::function<void(int64_t group, int64_t row, int16_t* out)>;

/// `w` is [groups × columns, depth].
Tensor packPanels(const Sizes& sizes, const Tensor& w, const std::vector<int32_t>& zeros) {
    const int64_t width = panelWidth();
    const int64_t depth = sizes.evenDepth();
    const int64_t panels = sizes.panels();
    Tensor packed = Tensor::zeros(DType::Int16, {sizes.groups * panels, depth / 2, width, 2});
    parallelFor(sizes.groups * sizes.columns, grainFor(depth), [&](int64_t first, int64_t last) {
        std::vector<int16_t> centred(depth);
        for (int64_t channel = first; channel < last; ++channel) {
            const int64_t column = channel % sizes.columns;
            centreBytes(w.data() + channel * sizes.depth, w.type(), zeros.empty() ? 0 : zeros[channel], sizes.depth,
                        centred.data());
            int16_t* out = packed.data<int16_t>() +
                           (channel / sizes.columns * panels + column / width) * depth * width + column % width * 2;
            for (int64_t k = 0; k < depth; k += 2) std::copy_n(centred.data() + k, 2, out + k * width);
        }
    });
    return packed;
}

/// Packs once where the weights are constant, else on every run.
class PackedWeights {
public:
    Tensor get(const Sizes& sizes, const Operands& operands, std::string_view order,
               const std::function<Tensor()>& byChannel) {
        const auto pack = [&] { return packPanels(sizes, byChannel(), operands.wZero); };
        if (!operands.packer) return pack();
        if (!packed_.valid()) {
            const Shape zeros(operands.wZero.begin(), operands.wZero.end());
            packed_ = operands.packer(text("int16 panels ", panelWidth(), order, sizes.groups, zeros), pack);
        }
        return packed_;
    }

private:
    Tensor packed_;
};

void multiply(const Sizes& sizes, const RowReader& readRow, const Tensor& packed, const Operands& operands,
              const Tensor& result) {
    constexpr int64_t kBlockValues = 96 << 10;  // a block of rows stays in L2 beside the panel that streams past it
    const int64_t depth = sizes.evenDepth();
    const int64_t width = panelWidth();
    const int64_t panels = sizes.panels();
    const int64_t tiles = ceilDiv(sizes.rows, kTileRows);
    const int64_t blockRows = std::clamp<int64_t>(kBlockValues / depth / kTileRows, 1, 16) * kTileRows;
    // Threads divide whichever operand is larger, and each reads the whole of the other.
    const bool byPanels = sizes.columns > sizes.rows;
    const int64_t parts = byPanels ? panels : tiles;
    const int64_t partCost = depth * (byPanels ? width * sizes.rows : kTileRows * sizes.columns) / 64;
    const Tensor bias = operands.bias.to(DType::Float32);
    const auto fromChannel = [](const Tensor& values, int64_t channel) {
        return values.valid() ? values.data<float>() + channel : nullptr;
    };
    parallelFor(parts, grainFor(partCost * sizes.groups), [&](int64_t first, int64_t last) {
        const Tensor block(DType::Int16, {blockRows, depth});
        int16_t* rows = block.data<int16_t>();
        const int64_t rowEnd = byPanels ? sizes.rows : std::min(sizes.rows, last * kTileRows);
        for (int64_t group = 0; group < sizes.groups; ++group) {
            for (int64_t row = byPanels ? 0 : first * kTileRows; row < rowEnd; row += blockRows) {
                const int64_t count = std::min(blockRows, rowEnd - row);
                for (int64_t i = 0; i < count; ++i) {
                    rows[(i + 1) * depth - 1] = 0;
                    readRow(group, row + i, rows + i * depth);
                }
                std::fill(rows + count * depth, rows + ceilDiv(count, kTileRows) * kTileRows * depth, 0);
                for (int64_t panel = byPanels ? first : 0; panel < (byPanels ? last : panels); ++panel) {
                    const int64_t channel = group * sizes.columns + panel * width;
                    const int64_t pitch = sizes.groups * sizes.columns;
                    multiplyPanel({rows, packed.data<int16_t>() + (group * panels + panel) * depth * width, count,
                                   depth, std::min(width, sizes.columns - panel * width),
                                   fromChannel(operands.scales, channel), fromChannel(bias, channel),
                                   result.data() + (row * pitch + channel) * elementSize(result.type()), pitch},
                                  operands);
                }
            }
        }
    });
}

/// Taps that follow each other in a channels-last image, or that all lie in the padding.
struct TapRun {
    int32_t position;  // -1 in the padding
    int32_t length;
};

/// Each output position's taps, merged into runs: [starts[i], starts[i + 1]).
struct Patches {
    Patches(const Window& window, bool merge) {
        require(elementCount(window.input) <= INT32_MAX, "an image of ", window.input, " is too large");
        const std::vector<int64_t> taps = window.taps();
        const int64_t tapCount = elementCount(window.kernel);
        for (int64_t i = 0; i < std::ssize(taps); ++i) {
            const bool startsPatch = i % tapCount == 0;
            if (startsPatch) starts.push_back(runs.size());
            if (!startsPatch &&
                (taps[i] < 0 ? taps[i - 1] < 0 : merge && taps[i - 1] >= 0 && taps[i] == taps[i - 1] + 1)) {
                ++runs.back().length;
            } else {
                runs.push_back({static_cast<int32_t>(taps[i]), 1});
            }
        }
        starts.push_back(runs.size());
    }

    std::vector<TapRun> runs;
    std::vector<size_t> starts;
};

}  // namespace

Product makeIntegerConvolution(const ConvShape& shape) {
    return [shape, patches = Patches(shape.window, shape.groups == 1),
            weights = PackedWeights()](Operands& operands) mutable {
        const int64_t channels = shape.inChannels / shape.groups;
        const int64_t tapCount = elementCount(shape.window.kernel);
        const int64_t inSize = elementCount(shape.window.input);
        const int64_t outSize = elementCount(shape.window.output);
        const Sizes sizes{shape.groups, shape.batch * outSize, tapCount * channels, shape.outChannels / shape.groups};
        const Tensor packed = weights.get(sizes, operands, " taps ", [&] {
            return transpose(operands.w.reshaped({shape.outChannels, channels, tapCount}), {0, 2, 1});
        });
        const Tensor x = operands.x.inLayout(Layout::ChannelsLast);
        const auto readPatch = [&](int64_t group, int64_t row, int16_t* out) {
            const char* image = x.data() + row / outSize * inSize * shape.inChannels + group * channels;
            const int64_t position = row % outSize;
            for (size_t i = patches.starts[position]; i < patches.starts[position + 1]; ++i) {
                const TapRun run = patches.runs[i];
                if (run.position < 0) {
                    std::fill_n(out, run.length * channels, 0);
                } else {
                    centreBytes(image + run.position * shape.inChannels, x.type(), operands.xZero,
                                run.length * channels, out);
                }
                out += run.length * channels;
            }
        };
        Tensor result(operands.result, shape.resultShape(), Layout::ChannelsLast);
        multiply(sizes, readPatch, packed, operands, result);
        return result;
    };
}

Product makeIntegerMatMul(const MatMulShape& shape) {
    const Product plain = [shape, weights = PackedWeights()](Operands& operands) mutable {
        const Sizes sizes{1, operands.x.size() / shape.depth, shape.depth, shape.columns};
        const Tensor packed = weights.get(sizes, operands, shape.transposed ? " rows " : " columns ", [&] {
            return shape.transposed ? operands.w.plain() : transpose(operands.w, {1, 0});
        });
        const Tensor x = operands.x.plain();
        Shape resultShape = x.shape();
        resultShape.back() = shape.columns;
        Tensor result(operands.result, resultShape);
        const auto readRow = [&](int64_t, int64_t row, int16_t* out) {
            centreBytes(x.data() + row * shape.depth, x.type(), operands.xZero, shape.depth, out);
        };
        multiply(sizes, readRow, packed, operands, result);
        return result;
    };
    return [shape, plain](Operands& operands) {
        return operands.w.rank() == 2 ? plain(operands) : forEachMatrix(shape, operands, plain);
    };
}

}  // namespace ql::cpu
