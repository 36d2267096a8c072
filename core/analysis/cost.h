// What a recipe costs to run or to store, as a share of FP32's.
#pragma once

#include "core/quant/pipeline.h"

namespace ql {

enum class Cost : uint8_t { Time, Size };
constexpr std::array<std::string_view, 2> kCostNames{"time", "size"};

class CostModel {
public:
    CostModel(const Model& source, const Records* records, Cost cost);

    /// Time is an estimate: each node's MACs at its precision's rate, plus each conversion between precisions.
    double of(const Plan& plan) const;
    /// About what excluding this node adds to that cost, on any scale.
    double weightOf(NodeId id) const;
    const IdVector<NodeId, double>& macs() const { return macs_; }

private:
    double conversions(const Plan& plan) const;

    const Model& source_;
    const Records* records_;
    Cost cost_;
    FusedGroups groups_;
    Uses uses_;
    IdVector<TensorId, bool> isShape_;
    IdVector<NodeId, double> macs_;
};

}  // namespace ql
