// Weights as multiplyPanel() reads them.
#pragma once

#include "kernels/cpu/panel_tile.h"

namespace ql::cpu {

/// For each group, [rows, depth] times [depth, columns]. The result is [rows, groups × columns].
struct PanelSizes {
    int64_t groups, rows, depth, columns;

    int64_t panels() const { return ceilDiv(columns, panelWidth()); }
};

/// [groups × panels, words + 1, panelWidth()] words, in a tensor of the type that those hold.
class Panels {
public:
    explicit Panels(Tensor packed) : packed_(std::move(packed)) {}

    Words kind() const;
    int64_t words() const { return packed_.dim(1) - 1; }
    const int32_t* operator[](int64_t index) const;

private:
    Tensor packed_;
};

/// `w` is [groups × columns, depth], of 8-bit integers. They become Bytes only if `mayBeBytes` and that is exact.
Tensor packIntegers(const PanelSizes& sizes, const Tensor& w, const std::vector<int32_t>& zeros, bool mayBeBytes);

/// `w` is [groups × columns, depth], or unless `isByColumn` [depth, columns].
Tensor packFloats(const PanelSizes& sizes, const Tensor& w, bool isByColumn);

/// Like packFloats(), but writes only one panel.
void packFloatPanel(const PanelSizes& sizes, const Tensor& w, bool isByColumn, int64_t index, float* out);

}  // namespace ql::cpu
