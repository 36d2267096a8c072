#include "kernels/cpu/panel_product.h"

#include <cstring>

#include "kernels/cpu/panel_weights.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

const char* nameFor(DType type) { return isByte(type) ? "highway int8" : "highway fp32"; }

/// Fills one row of the left matrix, piece by piece.
struct RowWriter {
    const Operands& operands;
    Words kind;
    char* out;

    int64_t bytesOf(int64_t count) const { return count * (kind == Words::Bytes ? 1 : kind == Words::Shorts ? 2 : 4); }

    void copy(const char* from, int64_t count) {
        if (kind == Words::Shorts) {
            centreBytes(from, operands.x.type(), operands.xZero, count, reinterpret_cast<int16_t*>(out));
        } else {
            std::memcpy(out, from, bytesOf(count));
        }
        out += bytesOf(count);
    }

    void pad(int64_t count) {
        out = std::fill_n(out, bytesOf(count), static_cast<char>(kind == Words::Bytes ? operands.xZero : 0));
    }
};

struct LeftMatrix {
    const char* whole;  // [rows, depth], if the input is just that; else null
    std::function<void(int64_t group, int64_t row, RowWriter writer)> readRow;
};

/// Packs once where the weights are constant, else on every run.
class PackedWeights {
public:
    Panels get(const PanelSizes& sizes, const Operands& operands, std::string_view order,
               const std::function<Tensor()>& pack) {
        if (!operands.packer) return Panels(pack());
        if (!packed_.valid())
            packed_ = operands.packer(
                formatted("panels {}{}{} for {}", panelWidth(), order, sizes.groups, operands.x.type()), pack);
        return Panels(packed_);
    }

private:
    Tensor packed_;
};

Tensor packByColumn(const PanelSizes& sizes, const Tensor& w, const Operands& operands) {
    if (!isByte(w.type())) return packFloats(sizes, w, true);
    return packIntegers(sizes, w, operands.wZero, operands.x.type() == DType::UInt8);
}

/// Readies the bias and the residual for multiplyPanel(). The result is the residual's buffer, if nobody else holds
/// that.
Tensor prepareResult(Operands& operands, const Shape& shape, Layout layout) {
    operands.bias = operands.bias.to(DType::Float32);
    if (operands.residual.valid()) operands.residual = operands.residual.inLayout(layout);
    const bool reuses = operands.residual.valid() && operands.residual.mayBeOverwritten();
    return reuses ? operands.residual : Tensor(operands.result, shape, layout);
}

struct Range {
    int64_t first, last;
};

/// Gives each thread some of the panels, or some of the rows. A result costs as much as copying `cost` values.
template <class Work>
void divide(const PanelSizes& sizes, bool byPanels, int64_t cost, const Work& work) {
    const int64_t partCost = std::max<int64_t>(cost, 1) * (byPanels ? panelWidth() * sizes.rows : sizes.columns);
    parallelFor(byPanels ? sizes.panels() : sizes.rows, grainFor(partCost), [&](int64_t first, int64_t last) {
        byPanels ? work({0, sizes.rows}, {first, last}) : work({first, last}, {0, sizes.panels()});
    });
}

/// Multiplies the rows and the panel that `task` has, into the result from `row` on.
void multiplyAt(PanelTask& task, const PanelSizes& sizes, int64_t row, int64_t group, int64_t panel,
                const Operands& operands, const Tensor& result) {
    const int64_t width = panelWidth();
    task.resultPitch = sizes.groups * sizes.columns;
    task.channel = group * sizes.columns + panel * width;
    task.columns = std::min(width, sizes.columns - panel * width);
    const int64_t offset = row * task.resultPitch + task.channel;
    task.result = result.data() + offset * elementSize(result.type());
    task.residual = operands.residual.valid() ? operands.residual.data<float>() + offset : nullptr;
    multiplyPanel(task, operands);
}

/// Multiplies the rows that `task` has by some panels of one group.
void multiplyPanels(PanelTask task, const PanelSizes& sizes, const Panels& weights, int64_t row, int64_t group,
                    Range panels, const Operands& operands, const Tensor& result) {
    const int64_t groupStart = group * sizes.panels();
    for (int64_t panel = panels.first; panel < panels.last; ++panel) {
        task.panel = weights[groupStart + panel];
        task.nextPanel = weights[groupStart + (panel + 1 < panels.last ? panel + 1 : panels.first)];
        multiplyAt(task, sizes, row, group, panel, operands, result);
    }
}

/// For float32 weights that nobody keeps packed: a thread packs one panel at a time, into its cache.
void multiplyUnpacked(const PanelSizes& sizes, const Tensor& x, bool isByColumn, const Operands& operands,
                      const Tensor& result) {
    const Tensor w = operands.w.plain();
    const int64_t width = panelWidth();
    const int64_t panelStride = isByColumn ? width * sizes.depth : width;
    const int64_t wordStride = isByColumn ? width : sizes.columns;
    parallelFor(sizes.panels(), grainFor(sizes.depth * sizes.rows / 4), [&](int64_t first, int64_t last) {
        const Tensor packed(DType::Float32, {sizes.depth + 1, width});
        PanelTask task{.kind = Words::Floats, .words = sizes.depth, .panel = packed.data<int32_t>()};
        task.nextPanel = task.panel;
        for (int64_t panel = first; panel < last; ++panel) {
            packFloatPanel(sizes, w, isByColumn, panel, packed.data<float>());
            const bool isNextWhole = (panel + 2) * width <= sizes.columns;
            for (int64_t row = 0, k = 0; row < sizes.rows; row += kTileRows) {
                task.rows = x.data() + 4 * row * sizes.depth;
                task.rowCount = std::min(kTileRows, sizes.rows - row);
                // Each tile prefetches its share of the next panel's weights.
                for (; isNextWhole && k * sizes.rows < (row + task.rowCount) * sizes.depth; ++k)
                    __builtin_prefetch(w.data<float>() + (panel + 1) * panelStride + k * wordStride, 0, 2);
                multiplyAt(task, sizes, row, 0, panel, operands, result);
            }
        }
    });
}

void multiply(const PanelSizes& sizes, const LeftMatrix& left, const Panels& weights, const Operands& operands,
              const Tensor& result) {
    constexpr int64_t kBlockWords = 48 << 10;  // gathered rows stay in L2 beside the panel that streams past them
    const Words kind = weights.kind();
    const int64_t words = weights.words();
    const bool isInPlace =
        left.whole != nullptr && kind != Words::Shorts && (kind == Words::Floats || sizes.depth % 4 == 0);
    const int64_t blockRows = std::clamp<int64_t>(kBlockWords / words / kTileRows, isInPlace ? 22 : 4, 22) * kTileRows;
    // Threads divide the weights or the activations, whichever is larger, and each reads the whole of the other.
    const bool byPanels = sizes.depth * sizes.columns > sizes.rows * (sizes.depth + sizes.columns);
    divide(sizes, byPanels, sizes.groups * sizes.depth / 64, [&](Range rows, Range panels) {
        const Tensor block = isInPlace ? Tensor() : Tensor(DType::Int32, {std::min(blockRows, sizes.rows), words});
        const auto gather = [&](int64_t group, int64_t row, int64_t count) -> const char* {
            if (isInPlace) return left.whole + 4 * words * row;
            for (int64_t i = 0; i < count; ++i) {
                std::memset(block.data() + 4 * ((i + 1) * words - 1), 0, 4);
                left.readRow(group, row + i, {operands, kind, block.data() + 4 * i * words});
            }
            return block.data();
        };
        for (int64_t group = 0; group < sizes.groups; ++group) {
            for (int64_t row = rows.first; row < rows.last; row += blockRows) {
                const int64_t count = std::min(blockRows, rows.last - row);
                multiplyPanels({kind, gather(group, row, count), nullptr, count, words}, sizes, weights, row, group,
                               panels, operands, result);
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

    std::span<const TapRun> operator[](int64_t position) const {
        return {runs.data() + starts[position], runs.data() + starts[position + 1]};
    }

    std::vector<TapRun> runs;
    std::vector<size_t> starts;
};

/// For each output position, its taps' input positions; -1 in the padding, and after an odd number of taps.
std::vector<int32_t> pairedTaps(const Window& window) {
    const std::vector<int64_t> taps = window.taps();
    const int64_t tapCount = elementCount(window.kernel);
    std::vector<int32_t> paired;
    for (auto patch = taps.begin(); patch != taps.end(); patch += tapCount) {
        paired.insert(paired.end(), patch, patch + tapCount);
        if (tapCount % 2 != 0) paired.push_back(-1);
    }
    return paired;
}

/// Each channel is a column, and its taps are the depth.
Product makeDepthwise(const ConvShape& shape) {
    return [shape, positions = pairedTaps(shape.window), packed = PackedWeights()](Operands& operands) mutable {
        constexpr int64_t kBlockRows = 8 * kTileRows;
        const int64_t inSize = elementCount(shape.window.input);
        const int64_t outSize = elementCount(shape.window.output);
        const PanelSizes sizes{1, shape.batch * outSize, elementCount(shape.window.kernel), shape.groups};
        const Panels weights = packed.get(sizes, operands, " depthwise ", [&] {
            return packIntegers(sizes, operands.w.plain(), operands.wZero, false);
        });
        const Tensor x = operands.x.inLayout(Layout::ChannelsLast);
        const std::vector<char> padding(sizes.columns, static_cast<char>(operands.xZero));
        Tensor result = prepareResult(operands, shape.resultShape(), Layout::ChannelsLast);
        // Where the pixels are few, the product before this one has left each thread some of the channels.
        divide(sizes, sizes.columns > 8 * sizes.rows, 1, [&](Range rows, Range panels) {
            const int64_t pitch = 2 * weights.words();
            std::vector<const char*> taps(kBlockRows * pitch);
            for (int64_t row = rows.first, count = 0; row < rows.last; row += count) {
                count = std::min({kBlockRows, rows.last - row, outSize - row % outSize});
                const auto pixelAt = [image = x.data() + row / outSize * inSize * sizes.columns, pad = padding.data(),
                                      channels = sizes.columns](int32_t at) {
                    return at < 0 ? pad : image + at * channels;
                };
                std::ranges::transform(std::span(positions).subspan(row % outSize * pitch, count * pitch), taps.begin(),
                                       pixelAt);
                multiplyPanels({Words::Taps, nullptr, taps.data(), count, weights.words()}, sizes, weights, row, 0,
                               panels, operands, result);
            }
        });
        return result;
    };
}

Product makeConvolution(const ConvShape& shape) {
    return [shape, patches = Patches(shape.window, shape.groups == 1), isPointwise = shape.isPointwise(),
            packed = PackedWeights()](Operands& operands) mutable {
        const int64_t channels = shape.inChannels / shape.groups;
        const int64_t tapCount = elementCount(shape.window.kernel);
        const int64_t inSize = elementCount(shape.window.input);
        const int64_t outSize = elementCount(shape.window.output);
        const PanelSizes sizes{shape.groups, shape.batch * outSize, tapCount * channels,
                               shape.outChannels / shape.groups};
        const Panels weights = packed.get(sizes, operands, " taps ", [&] {
            const Tensor byTap = transpose(operands.w.reshaped({shape.outChannels, channels, tapCount}), {0, 2, 1});
            return packByColumn(sizes, byTap, operands);
        });
        const Tensor x = operands.x.inLayout(Layout::ChannelsLast);
        const auto size = static_cast<int64_t>(elementSize(x.type()));
        const auto readPatch = [&](int64_t group, int64_t row, RowWriter writer) {
            const char* image = x.data() + (row / outSize * inSize * shape.inChannels + group * channels) * size;
            for (const TapRun run : patches[row % outSize]) {
                if (run.position < 0) {
                    writer.pad(run.length * channels);
                } else {
                    writer.copy(image + run.position * shape.inChannels * size, run.length * channels);
                }
            }
        };
        Tensor result = prepareResult(operands, shape.resultShape(), Layout::ChannelsLast);
        multiply(sizes, {isPointwise ? x.data() : nullptr, readPatch}, weights, operands, result);
        return result;
    };
}

}  // namespace

NamedProduct makePanelConvolution(const ConvShape& shape, DType type) {
    require(elementCount(shape.window.input) <= INT32_MAX, "an image of {} is too large", shape.window.input);
    return {isByte(type) && shape.isDepthwise() ? makeDepthwise(shape) : makeConvolution(shape), nameFor(type)};
}

NamedProduct makePanelMatMul(const MatMulShape& shape, DType type) {
    const Product plain = [shape, packed = PackedWeights()](Operands& operands) mutable {
        const PanelSizes sizes{1, operands.x.size() / shape.depth, shape.depth, shape.columns};
        const Tensor x = operands.x.plain();
        Shape resultShape = x.shape();
        resultShape.back() = shape.columns;
        Tensor result = prepareResult(operands, resultShape, Layout::Plain);
        if (!isByte(x.type()) && !operands.packer) {
            multiplyUnpacked(sizes, x, shape.transposed, operands, result);
            return result;
        }
        const Panels weights = packed.get(sizes, operands, shape.transposed ? " rows " : " columns ", [&] {
            if (!isByte(operands.w.type())) return packFloats(sizes, operands.w.plain(), shape.transposed);
            return packByColumn(sizes, shape.transposed ? operands.w.plain() : transpose(operands.w, {1, 0}), operands);
        });
        const auto readRow = [&](int64_t, int64_t row, RowWriter writer) {
            writer.copy(x.data() + row * shape.depth * elementSize(x.type()), shape.depth);
        };
        multiply(sizes, {x.data(), readRow}, weights, operands, result);
        return result;
    };
    const auto run = [shape, plain](Operands& operands) {
        return operands.w.rank() == 2 ? plain(operands) : forEachMatrix(shape, operands, plain);
    };
    return {run, nameFor(type)};
}

}  // namespace ql::cpu
