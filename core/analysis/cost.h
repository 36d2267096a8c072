// Estimates the run time or the size of a quantized model, relative to the FP32 model.
#pragma once

#include "core/deploy/layer_times.h"
#include "core/quant/graph/fused_groups.h"
#include "core/quant/pipeline.h"

namespace ql {

/// What a search minimizes: the time estimated from MACs, the size of the weights, or the time measured in a runtime.
enum class Cost : uint8_t { Time, Size, Measured };
constexpr std::array<std::string_view, 3> kCostNames{"time", "size", "measured"};

/// Per-layer times from a runtime's profiler, for the source model and for the whole model quantized to each of several
/// precisions.
struct MeasuredTimes {
    /// One profiled run, of the whole model with `base` as its recipe's base precision.
    struct Whole {
        Precision base;
        IdVector<NodeId, Decision> decisions;
        LayerTimes times;
    };

    LayerTimes source;
    std::vector<Whole> wholes;  // the fastest first
};

class CostModel {
public:
    /// `source` and `records` must outlive the cost model, and `records` may be null. Cost::Measured also needs
    /// `measured`, which must outlive it too.
    CostModel(const Model& source, const Records* records, Cost cost, const MeasuredTimes* measured = nullptr);

    /// Returns the plan's cost as a fraction of the source model's: the bytes of its weights for Cost::Size, and
    /// otherwise timeOf().
    double of(const Plan& plan) const;
    /// Returns the run time with these precisions, as a fraction of FP32's. The estimate sums each node's MACs,
    /// weighted by its precision's relative time, and the cost of each conversion between precisions. With
    /// Cost::Measured, it sums each layer's measured time in its precision, and estimates only the conversions that the
    /// profiled runs did not have.
    double timeOf(const IdVector<NodeId, Decision>& decisions) const;
    /// Returns roughly how much the cost grows if this node is excluded from the low precision. For Cost::Size the unit
    /// is weight elements. The other costs have units of their own, and serve only to compare nodes.
    double weightOf(NodeId id) const;
    const IdVector<NodeId, double>& macs() const { return macs_; }

private:
    /// Estimates the cost of all conversions of activations between precisions, in FP32 MACs.
    double conversions(const IdVector<NodeId, Decision>& decisions) const;
    double measuredTimeOf(const IdVector<NodeId, Decision>& decisions) const;
    /// Returns the profiled run in which this node had this precision, preferring the run whose base is that precision.
    /// Returns null for FP32, or if there is no such run.
    const MeasuredTimes::Whole* runWith(NodeId id, Precision precision) const;

    const Model& source_;
    const Records* records_;
    Cost cost_;
    const MeasuredTimes* measured_;
    FusedGroups groups_;
    Uses uses_;
    IdVector<TensorId, bool> isShape_;
    IdVector<NodeId, double> macs_;
};

}  // namespace ql
