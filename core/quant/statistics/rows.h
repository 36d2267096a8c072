// Samples of the rows that layers multiply, from runs of the FP32 model.
#pragma once

#include "core/engine/session.h"
#include "core/quant/statistics/records.h"

namespace ql {

/// Each is [rows, groups × depth], in float32. They come from different feeds where there are enough.
struct LayerRows {
    Tensor fit, check;

    bool valid() const { return fit.valid() && check.valid(); }
};

/// All the indices below `count`, in an order of which every start is spread over them.
std::vector<size_t> spreadOrder(size_t count);

/// Calls `use` once for each layer, with about `rows` rows; with invalid ones if too few are
/// finite. Which rows a layer gets does not depend on the other layers. The model is run once for as many layers as fit
/// a budget of memory.
///
/// If the records have no samples, the rows are noise that fills each channel's range.
void gatherRows(const Model& model, const std::vector<NodeId>& layers, int64_t rows, const Records& records,
                const Engine& engine, const Progress& progress,
                const std::function<void(size_t index, const LayerRows&)>& use);

/// The extremes of each of a layer's input channels; empty if the records have them along another axis.
ChannelRanges inputExtremes(const Model& model, NodeId layer, const Records& records);

}  // namespace ql
