#include "kernels/cpu/integer_product.h"

#include <atomic>
#include <cstring>
#include <format>
#include <numeric>

#include "kernels/cpu/integer_tile.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

/// For each group, [rows, depth] times [depth, columns]. The result is [rows, groups × columns].
struct Sizes {
    int64_t groups, rows, depth, columns;

    int64_t words(bool inBytes) const { return ceilDiv(depth, inBytes ? 4 : 2); }
    int64_t panels() const { return ceilDiv(columns, panelWidth()); }
};

/// Fills one row of the left matrix, piece by piece.
struct RowWriter {
    const Operands& operands;
    bool inBytes;
    char* out;

    void copy(const char* from, int64_t count) {
        if (inBytes) {
            std::memcpy(out, from, count);
        } else {
            centreBytes(from, operands.x.type(), operands.xZero, count, reinterpret_cast<int16_t*>(out));
        }
        out += inBytes ? count : 2 * count;
    }

    void pad(int64_t count) {
        out = std::fill_n(out, inBytes ? count : 2 * count, static_cast<char>(inBytes ? operands.xZero : 0));
    }
};

using RowReader = std::function<void(int64_t group, int64_t row, RowWriter writer)>;

/// Whether 255 times each pair of neighbours fits in 16 bits, as it does for the weights that Quantlens rounds.
bool cannotSaturate(const Tensor& w, int64_t depth) {
    std::atomic<bool> fits = true;
    parallelFor(w.size() / std::max<int64_t>(depth, 1), grainFor(depth), [&](int64_t first, int64_t last) {
        int worst = 0;
        for (const int8_t* row = w.data<int8_t>() + first * depth; first < last && worst <= 128; ++first, row += depth)
            for (int64_t k = 0; k + 1 < depth; k += 2) worst = std::max(worst, std::abs(row[k] + row[k + 1]));
        if (worst > 128) fits = false;
    });
    return fits;
}

/// `w` is [groups × columns, depth]. The result is int8 if its words hold bytes, else int16.
Tensor packPanels(const Sizes& sizes, const Tensor& w, const Operands& operands) {
    const bool inBytes = operands.x.type() == DType::UInt8 && w.type() == DType::Int8 && operands.wZero.empty() &&
                         cannotSaturate(w, sizes.depth);
    const int64_t width = panelWidth();
    const int64_t words = sizes.words(inBytes);
    const int64_t panels = sizes.panels();
    Tensor packed =
        Tensor::zeros(inBytes ? DType::Int8 : DType::Int16, {sizes.groups * panels, words + 1, width, inBytes ? 4 : 2});
    parallelFor(sizes.groups * sizes.columns, grainFor(sizes.depth), [&](int64_t first, int64_t last) {
        const Tensor row = Tensor::zeros(DType::Int32, {words + 1});
        for (int64_t channel = first; channel < last; ++channel) {
            const int8_t* from = w.data<int8_t>() + channel * sizes.depth;
            if (inBytes) {
                std::memcpy(row.data(), from, sizes.depth);
                row.data<int32_t>()[words] = std::accumulate(from, from + sizes.depth, 0);
            } else {
                centreBytes(from, w.type(), operands.wZero.empty() ? 0 : operands.wZero[channel], sizes.depth,
                            row.data<int16_t>());
            }
            const int64_t column = channel % sizes.columns;
            int32_t* out = packed.data<int32_t>() +
                           (channel / sizes.columns * panels + column / width) * (words + 1) * width + column % width;
            for (int64_t word = 0; word <= words; ++word) std::memcpy(out + word * width, row.data() + 4 * word, 4);
        }
    });
    return packed;
}

/// Packs once where the weights are constant, else on every run.
class PackedWeights {
public:
    Tensor get(const Sizes& sizes, const Operands& operands, std::string_view order,
               const std::function<Tensor()>& byChannel) {
        const auto pack = [&] { return packPanels(sizes, byChannel(), operands); };
        if (!operands.packer) return pack();
        if (!packed_.valid())
            packed_ = operands.packer(
                std::format("panels {}{}{} for {}", panelWidth(), order, sizes.groups, operands.x.type()), pack);
        return packed_;
    }

private:
    Tensor packed_;
};

void multiply(const Sizes& sizes, const RowReader& readRow, const Tensor& packed, const Operands& operands,
              const Tensor& result) {
    constexpr int64_t kBlockWords = 48 << 10;  // a block of rows stays in L2 beside the panel that streams past it
    const bool inBytes = packed.type() == DType::Int8;
    const int64_t words = sizes.words(inBytes);
    const int64_t width = panelWidth();
    const int64_t panels = sizes.panels();
    const int64_t blockRows = std::clamp<int64_t>(kBlockWords / words / kTileRows, 1, 16) * kTileRows;
    // Threads divide whichever operand is larger, and each reads the whole of the other.
    const bool byPanels = sizes.columns > sizes.rows;
    const int64_t parts = byPanels ? panels : ceilDiv(sizes.rows, kTileRows);
    const int64_t partCost = sizes.depth * (byPanels ? width * sizes.rows : kTileRows * sizes.columns) / 64;
    const Tensor bias = operands.bias.to(DType::Float32);
    const auto fromChannel = [](const Tensor& values, int64_t channel) {
        return values.valid() ? values.data<float>() + channel : nullptr;
    };
    // Each range by panels gathers the rows again, and each by rows streams the weights again.
    const int64_t grain = std::max(grainFor(partCost * sizes.groups),
                                   byPanels ? 1 : std::min<int64_t>(4, ceilDiv(parts, 2 * threadCount())));
    (byPanels ? parallelFor : parallelForBalanced)(parts, grain, [&](int64_t first, int64_t last) {
        const Tensor block(DType::Int32, {blockRows, words});
        auto* rows = block.data<int32_t>();
        const int64_t rowEnd = byPanels ? sizes.rows : std::min(sizes.rows, last * kTileRows);
        for (int64_t group = 0; group < sizes.groups; ++group) {
            for (int64_t row = byPanels ? 0 : first * kTileRows; row < rowEnd; row += blockRows) {
                const int64_t count = std::min(blockRows, rowEnd - row);
                for (int64_t i = 0; i < count; ++i) {
                    std::memset(rows + (i + 1) * words - 1, 0, 4);
                    readRow(group, row + i, {operands, inBytes, block.data() + 4 * i * words});
                }
                std::fill(rows + count * words, rows + ceilDiv(count, kTileRows) * kTileRows * words, 0);
                for (int64_t panel = byPanels ? first : 0; panel < (byPanels ? last : panels); ++panel) {
                    const int64_t channel = group * sizes.columns + panel * width;
                    const int64_t pitch = sizes.groups * sizes.columns;
                    multiplyPanel(
                        {inBytes, rows, packed.data<int32_t>() + (group * panels + panel) * (words + 1) * width, count,
                         words, std::min(width, sizes.columns - panel * width), fromChannel(operands.scales, channel),
                         fromChannel(bias, channel),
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
        require(elementCount(window.input) <= INT32_MAX, "an image of {} is too large", window.input);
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
        const auto readPatch = [&](int64_t group, int64_t row, RowWriter writer) {
            const char* image = x.data() + row / outSize * inSize * shape.inChannels + group * channels;
            const int64_t position = row % outSize;
            for (size_t i = patches.starts[position]; i < patches.starts[position + 1]; ++i) {
                const TapRun run = patches.runs[i];
                if (run.position < 0) {
                    writer.pad(run.length * channels);
                } else {
                    writer.copy(image + run.position * shape.inChannels, run.length * channels);
                }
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
        const auto readRow = [&](int64_t, int64_t row, RowWriter writer) {
            writer.copy(x.data() + row * shape.depth, shape.depth);
        };
        multiply(sizes, readRow, packed, operands, result);
        return result;
    };
    return [shape, plain](Operands& operands) {
        return operands.w.rank() == 2 ? plain(operands) : forEachMatrix(shape, operands, plain);
    };
}

}  // namespace ql::cpu
