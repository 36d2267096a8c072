#include "core/deploy/layer_times.h"

#include <numeric>

#include "core/deploy/source_layers.h"
#include "core/deploy/tagged_model.h"
#include "core/model/inlining.h"
#include "core/model/labels.h"
#include "core/quant/graph/fused_groups.h"

namespace ql {
namespace {

Model flattened(Model model) {
    inlineFunctions(model);
    for (Node& node : model.nodes) node.body = {};  // the calls stay in the table, but their bodies are gone
    return model;
}

/// Sums the kernels' times by source layer. `layers` maps each profiled node to a node of `flat`, which is `source`
/// with its functions inlined.
LayerTimes sumByLayer(const std::vector<KernelTime>& kernels, const IdVector<NodeId, NodeId>& layers, const Model& flat,
                      const Model& source) {
    const IdVector<NodeId, double> zeros(source.nodes.size());
    LayerTimes times{zeros, zeros};
    for (const KernelTime& kernel : kernels) {
        if (!kernel.node.valid() || !layers[kernel.node].valid()) {
            times.unmapped[kernel.op] += kernel.milliseconds;
            continue;
        }
        const NodeId layer = flat.originOf(layers[kernel.node]);
        times.layers[layer] += kernel.milliseconds;
        // A Transpose or Cast that is in the source model is that layer's real work, and not conversion overhead.
        if (kernel.converts() && !source[layer].isAny({"Transpose", "Cast"}))
            times.converting[layer] += kernel.milliseconds;
    }
    return times;
}

}  // namespace

double LayerTimes::unmappedTotal() const {
    double sum = 0;
    for (const auto& [op, milliseconds] : unmapped) sum += milliseconds;
    return sum;
}

double LayerTimes::total() const { return std::accumulate(layers.begin(), layers.end(), unmappedTotal()); }

Profile Profile::of(Model model, const Feed& feed, const RuntimeChoice& runtime, const Progress& progress) {
    model = flattened(std::move(model));
    std::vector<KernelTime> kernels;
    try {
        kernels = profileKernels(model, feed, runtime, progress);
    } catch (const Error& error) {
        throw Error(error.kind(), withoutTags(model, error.what()));
    }
    return {std::move(model), std::move(kernels)};
}

LayerTimes Profile::ownTimes(const Model& source) const {
    return sumByLayer(kernels, FusedGroups(model).head, model, source);
}

LayerTimes Profile::timesFor(const Model& source, const Engine& engine) const {
    const Model flat = flattened(source);
    return sumByLayer(kernels, sourceLayersOf(flat, model, engine), flat, source);
}

std::vector<TimeRow> timeRows(const Model& source, const LayerTimes& before, const LayerTimes& after) {
    const auto labels = nodeLabels(source);
    std::vector<TimeRow> rows;
    for (const NodeId id : source.nodes.ids())
        rows.push_back({labels[id], source[id].op, before.layers[id], after.layers[id], after.converting[id]});
    std::map<std::string, TimeRow> unmapped;
    for (const auto& [op, milliseconds] : before.unmapped) unmapped[op].sourceMilliseconds = milliseconds;
    for (const auto& [op, milliseconds] : after.unmapped) unmapped[op].milliseconds = milliseconds;
    for (const auto& [op, row] : unmapped)
        rows.push_back(
            {"", op, row.sourceMilliseconds, row.milliseconds, KernelTime{op}.converts() ? row.milliseconds : 0});
    std::erase_if(rows, [](const TimeRow& row) { return row.sourceMilliseconds + row.milliseconds == 0; });
    std::ranges::stable_sort(rows, std::greater(), &TimeRow::milliseconds);
    return rows;
}

std::vector<std::vector<std::string>> timeTable(const std::vector<TimeRow>& rows, size_t most) {
    std::vector<std::vector<std::string>> table{{"layer", "operator", "source, ms", "export, ms", "converting, ms"}};
    const auto add = [&](const TimeRow& row) {
        std::vector<std::string>& cells = table.emplace_back(std::vector{row.title(), row.op});
        for (const double milliseconds : {row.sourceMilliseconds, row.milliseconds, row.converting})
            cells.push_back(milliseconds > 0 ? formatted("{:.3f}", milliseconds) : "-");
    };
    TimeRow rest;
    size_t layers = 0;
    for (const TimeRow& row : rows) {
        if (row.node.empty()) continue;
        if (++layers <= most) {
            add(row);
        } else {
            rest = {formatted("({})", countText(layers - most, "other layer")), "",
                    rest.sourceMilliseconds + row.sourceMilliseconds, rest.milliseconds + row.milliseconds,
                    rest.converting + row.converting};
        }
    }
    if (layers > most) add(rest);
    for (const TimeRow& row : rows)
        if (row.node.empty()) add(row);
    return table;
}

}  // namespace ql
