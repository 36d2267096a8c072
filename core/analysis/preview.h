// What a recipe costs: the lowered model against FP32, feed by feed.
#pragma once

#include "core/precision/lower.h"
#include "core/samples/samples.h"
#include "kernels/difference.h"

namespace ql {

struct Preview {
    size_t feeds = 0;

    std::vector<Difference> outputs;  // with a count of 0 for those that are not floats
    uint64_t rows = 0, agreeing = 0;  // of a classifier's output: rows, and those whose greatest value kept its place

    Records records;                             // of the watched tensors, as lowered
    IdVector<TensorId, Difference> accumulated;  // their error against FP32

    /// The floating-point output with the least SQNR, if there is any.
    std::optional<size_t> worstOutput() const;
    std::optional<double> outputSqnr() const;
    std::optional<double> agreement() const;
};

struct PreviewOptions {
    std::vector<TensorId> watched;
    std::function<void(const Preview&)> partial;  // sees the figures so far after each feed
    bool isBaselineOnCpu = false;                 // else on the engine's device, like the lowered model
};

Preview preview(const Lowered& lowered, const Samples& samples, const Engine& engine,
                const PreviewOptions& options = {}, const Progress& progress = {});

}  // namespace ql
