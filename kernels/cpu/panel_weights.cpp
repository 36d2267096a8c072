#include "kernels/cpu/panel_weights.h"

#include <atomic>
#include <cstring>
#include <numeric>

#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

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

}  // namespace

Words Panels::kind() const {
    return packed_.type() == DType::Float32 ? Words::Floats
           : packed_.type() == DType::Int8  ? Words::Bytes
                                            : Words::Shorts;
}

const int32_t* Panels::operator[](int64_t index) const {
    return packed_.data<int32_t>() + index * packed_.dim(1) * packed_.dim(2);
}

Tensor packIntegers(const PanelSizes& sizes, const Tensor& w, const std::vector<int32_t>& zeros, bool mayBeBytes) {
    const bool inBytes =
        mayBeBytes && w.type() == DType::Int8 && zeros.empty() && (panelsHaveVnni() || cannotSaturate(w, sizes.depth));
    const int64_t width = panelWidth();
    const int64_t words = ceilDiv(sizes.depth, inBytes ? 4 : 2);
    const int64_t panels = sizes.panels();
    Tensor packed =
        Tensor::zeros(inBytes ? DType::Int8 : DType::Int16, {sizes.groups * panels, words + 1, width, inBytes ? 4 : 2});
    parallelFor(sizes.groups * sizes.columns, grainFor(sizes.depth), [&](int64_t first, int64_t last) {
        const Tensor row = Tensor::zeros(DType::Int32, {words});
        for (int64_t channel = first; channel < last; ++channel) {
            const int8_t* from = w.data<int8_t>() + channel * sizes.depth;
            int32_t sum = 0;
            if (inBytes) {
                std::memcpy(row.data(), from, sizes.depth);
                sum = std::accumulate(from, from + sizes.depth, 0);
            } else {
                centreBytes(from, w.type(), zeros.empty() ? 0 : zeros[channel], sizes.depth, row.data<int16_t>());
                sum = std::accumulate(row.data<int16_t>(), row.data<int16_t>() + sizes.depth, 0U);
            }
            const int64_t column = channel % sizes.columns;
            int32_t* out = packed.data<int32_t>() +
                           (channel / sizes.columns * panels + column / width) * (words + 1) * width + column % width;
            for (int64_t word = 0; word < words; ++word) std::memcpy(out + word * width, row.data() + 4 * word, 4);
            out[words * width] = sum;
        }
    });
    return packed;
}

void packFloatPanel(const PanelSizes& sizes, const Tensor& w, bool isByColumn, int64_t index, float* out) {
    constexpr int64_t kRun = 4;  // a copy of constant length is one instruction
    const int64_t width = panelWidth();
    const int64_t column = index % sizes.panels() * width;
    const int64_t count = std::min(width, sizes.columns - column);
    const int64_t depthStride = isByColumn ? 1 : sizes.columns;
    const int64_t columnStride = isByColumn ? sizes.depth : 1;
    const float* from = w.data<float>() + (index / sizes.panels() * sizes.columns + column) * columnStride;
    for (const float* const end = out + sizes.depth * width; out != end; out += width, from += depthStride) {
        int64_t i = 0;
        for (; !isByColumn && i + kRun <= count; i += kRun) std::memcpy(out + i, from + i, kRun * sizeof(float));
        for (; i < count; ++i) out[i] = from[i * columnStride];
        std::fill(out + count, out + width, 0);
    }
}

Tensor packFloats(const PanelSizes& sizes, const Tensor& w, bool isByColumn) {
    const int64_t panelSize = (sizes.depth + 1) * panelWidth();
    Tensor packed(DType::Float32, {sizes.groups * sizes.panels(), sizes.depth + 1, panelWidth()});
    parallelFor(packed.dim(0), grainFor(panelSize), [&](int64_t first, int64_t last) {
        for (; first < last; ++first)
            packFloatPanel(sizes, w, isByColumn, first, packed.data<float>() + first * panelSize);
    });
    return packed;
}

}  // namespace ql::cpu
