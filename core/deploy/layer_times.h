// The times of a runtime's kernels, charged to the layers of the source model.
#pragma once

#include "core/deploy/profile.h"
#include "core/engine/session.h"
#include "core/samples/samples.h"

namespace ql {

/// In milliseconds for one feed. Every kernel's time is in exactly one of `layers` and `unmapped`.
struct LayerTimes {
    IdVector<NodeId, double> layers;         // for the source's nodes; a fused group's time is its head's
    IdVector<NodeId, double> converting;     // the part of that which goes to changing types and layouts
    std::map<std::string, double> unmapped;  // by the runtime's operator

    double unmappedTotal() const;
    double total() const;
};

/// A model with its functions inlined, and the kernels that a runtime made of it.
struct Profile {
    Model model;
    std::vector<KernelTime> kernels;

    static Profile of(Model model, const Feed& feed, const RuntimeChoice& runtime, const Progress& progress = {});

    /// Where the model is the source itself.
    LayerTimes ownTimes(const Model& source) const;
    /// Where it is any export of the source.
    LayerTimes timesFor(const Model& source, const Engine& engine) const;
};

/// A layer, or without a name, the unmapped kernels of one operator.
struct TimeRow {
    std::string node, op;
    double sourceMilliseconds = 0, milliseconds = 0, converting = 0;

    std::string title() const { return node.empty() ? "(not mapped)" : node; }
};

/// Those that take time on either side, the slowest in the export first.
std::vector<TimeRow> timeRows(const Model& source, const LayerTimes& before, const LayerTimes& after);
/// With a header. Layers beyond the first `most` are summed in one row; what is not mapped is always listed.
std::vector<std::vector<std::string>> timeTable(const std::vector<TimeRow>& rows, size_t most = SIZE_MAX);

}  // namespace ql
