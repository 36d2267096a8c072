// Samples the input rows of Conv and MatMul layers from runs of the FP32 model. LayerMatrix defines what a row is.
#pragma once

#include "core/engine/session.h"
#include "core/quant/statistics/records.h"

namespace ql {

/// A layer's sampled input: `fit` to fit on, and `check` held out for validation. Each is float32 [rows, groups ×
/// depth]. The two come from different feeds if there are enough feeds.
struct LayerRows {
    Tensor fit, check;

    bool valid() const { return fit.valid() && check.valid(); }
};

/// Returns a permutation of the indices below `count` in which every prefix is spread evenly over the whole range.
std::vector<size_t> spreadOrder(size_t count);

/// Calls `use` once for each layer, with the layer's index in `layers` and about `rows` sampled rows. The rows are
/// invalid if too few finite ones were found. Which rows a layer gets does not depend on the other layers. Each pass
/// over the samples serves as many layers as fit in a memory budget.
///
/// If the records have no samples, the rows are synthetic noise that fills each channel's recorded range.
void gatherRows(const Model& model, const std::vector<NodeId>& layers, int64_t rows, const Records& records,
                const Engine& engine, const Progress& progress,
                const std::function<void(size_t index, const LayerRows&)>& use);

/// Returns the recorded minimum and maximum of each input channel of the layer. The result is empty if the records lack
/// them, or have them along another axis.
ChannelRanges inputExtremes(const Model& model, NodeId layer, const Records& records);

}  // namespace ql
