// What a recipe costs to run or to store, as a share of FP32's.
#pragma once

#include "core/deploy/layer_times.h"
#include "core/quant/graph/fused_groups.h"
#include "core/quant/pipeline.h"

namespace ql {

enum class Cost : uint8_t { Time, Size, Measured };
constexpr std::array<std::string_view, 3> kCostNames{"time", "size", "measured"};

/// A runtime's times for the source, and for the model quantized as a whole to each of some precisions.
struct MeasuredTimes {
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
    /// Cost::Measured needs `measured`, which must outlive this.
    CostModel(const Model& source, const Records* records, Cost cost, const MeasuredTimes* measured = nullptr);

    double of(const Plan& plan) const;
    /// Estimated, it is each node's MACs at its precision's rate, plus each conversion between precisions. Measured, it
    /// is each layer's time in its precision, plus an estimate for the conversions that only this mix has.
    double timeOf(const IdVector<NodeId, Decision>& decisions) const;
    /// About what excluding this node adds to that cost, on any scale.
    double weightOf(NodeId id) const;
    const IdVector<NodeId, double>& macs() const { return macs_; }

private:
    double conversions(const IdVector<NodeId, Decision>& decisions) const;
    double measuredTimeOf(const IdVector<NodeId, Decision>& decisions) const;
    /// The run that had this layer in this precision; null for FP32, or if none had.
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
