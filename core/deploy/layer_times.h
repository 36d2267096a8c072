// Attributes the times of a runtime's kernels to the layers of the source model.
#pragma once

#include "core/deploy/profile.h"
#include "core/engine/session.h"
#include "core/samples/samples.h"

namespace ql {

/// The time of each layer, in milliseconds for one feed. Every kernel's time is counted in exactly one of `layers` and
/// `unmapped`.
struct LayerTimes {
    IdVector<NodeId, double> layers;         // by source node; a fused group's time goes to its head node
    IdVector<NodeId, double> converting;     // the part of `layers` that is spent converting types and layouts
    std::map<std::string, double> unmapped;  // kernels that match no layer, by the runtime's operator name

    double unmappedTotal() const;
    double total() const;
};

/// A model with its functions inlined, and the times of the kernels that a runtime ran for it.
struct Profile {
    Model model;
    std::vector<KernelTime> kernels;

    static Profile of(Model model, const Feed& feed, const RuntimeChoice& runtime, const Progress& progress = {});

    /// Returns the times by layer, when the profiled model is `source` itself.
    LayerTimes ownTimes(const Model& source) const;
    /// Returns the times by layer of `source`, when the profiled model is any export of `source`.
    LayerTimes timesFor(const Model& source, const Engine& engine) const;
};

/// One row of the table of times. It is a layer or, if `node` is empty, all unmapped kernels of one operator.
struct TimeRow {
    std::string node, op;
    double sourceMilliseconds = 0, milliseconds = 0, converting = 0;

    std::string title() const { return node.empty() ? "(not mapped)" : node; }
};

/// Pairs the times of the source (`before`) with those of the export (`after`). Returns the rows that take any time in
/// either model, sorted with the slowest in the export first.
std::vector<TimeRow> timeRows(const Model& source, const LayerTimes& before, const LayerTimes& after);
/// Formats the rows as cells of text, with a header row. Layers after the first `most` are summed into one row.
/// Unmapped kernels are always listed, at the end.
std::vector<std::vector<std::string>> timeTable(const std::vector<TimeRow>& rows, size_t most = SIZE_MAX);

}  // namespace ql
