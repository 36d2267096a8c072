#include "core/analysis/cost.h"

#include "core/model/summary.h"
#include "core/quant/work.h"

namespace ql {
namespace {

/// In FP32 MACs. A conversion is bound by memory, as a product is not, and is a kernel of its own to start.
double conversionCost(double elements) { return 4 * elements + 2e5; }

}  // namespace

CostModel::CostModel(const Model& source, const Records* records, Cost cost)
    : source_(source),
      records_(records),
      cost_(cost),
      groups_(fusedGroupsOf(source)),
      uses_(source),
      isShape_(shapeTensors(source)),
      macs_(macsOf(source, records)) {}

double CostModel::conversions(const Plan& plan) const {
    double cost = 0;
    for (const TensorId id : source_.values.ids()) {
        const NodeId maker = source_[id].producer;
        if (source_.typeOf(id) != DType::Float32 || isShape_[id] ||
            (maker.valid() && groups_.of(maker).back() != maker))
            continue;
        Precision made = maker.valid() ? plan.decisions[maker].precision : Precision::Fp32;
        const NodeId head = maker.valid() ? groups_.head[maker] : NodeId();
        if (hasQuantizedWeights(made) && !quantizesResult(source_, source_[head], made, {})) made = Precision::Fp32;
        std::set<Precision> wanted;
        if (uses_.isOutput[id]) wanted.insert(Precision::Fp32);
        for (const NodeId reader : uses_.readers[id])
            if (const Decision& decision = plan.decisions[reader]; decision.computes)
                wanted.insert(isWeightOnly(decision.precision) ? Precision::Fp32 : decision.precision);
        wanted.erase(made);
        // A dynamic range takes one more pass over the tensor.
        cost += conversionCost(elementsOf(source_, id, records_)) *
                static_cast<double>(wanted.size() + std::ranges::count_if(wanted, hasDynamicRanges));
    }
    return cost;
}

double CostModel::of(const Plan& plan) const {
    if (cost_ == Cost::Size)
        return static_cast<double>(weightBytes(plan.model)) /
               static_cast<double>(std::max<uint64_t>(weightBytes(source_), 1));
    double whole = 0;
    double time = conversions(plan);
    for (const NodeId id : macs_.ids()) {
        whole += macs_[id];
        time += macs_[id] * presetOf(plan.decisions[id].precision).relativeTime;
    }
    return time / std::max(whole, 1.0);
}

double CostModel::weightOf(NodeId id) const {
    if (const TensorId input = source_[id].input(0); cost_ == Cost::Time)
        return macs_[id] + (input.valid() ? 2 * conversionCost(elementsOf(source_, input, records_)) : 1);
    double values = 1;
    for (const TensorId input : source_[id].inputs)
        if (input.valid() && isShape_[input]) values += elementsOf(source_, input, nullptr);
    return values;
}

}  // namespace ql
