#include "core/analysis/cost.h"

#include <numeric>

#include "core/model/summary.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// In FP32 MACs. A conversion is bound by memory, as a product is not, and is a kernel of its own to start.
double conversionCost(double elements) { return 4 * elements + 2e5; }

}  // namespace

CostModel::CostModel(const Model& source, const Records* records, Cost cost, const MeasuredTimes* measured)
    : source_(source),
      records_(records),
      cost_(cost),
      measured_(measured),
      groups_(fusedGroupsOf(source)),
      uses_(source),
      isShape_(shapeTensors(source)),
      macs_(macsOf(source, records)) {}

double CostModel::conversions(const IdVector<NodeId, Decision>& decisions) const {
    double cost = 0;
    for (const TensorId id : source_.values.ids()) {
        const NodeId maker = source_[id].producer;
        if (source_.typeOf(id) != DType::Float32 || isShape_[id] ||
            (maker.valid() && groups_.of(maker).back() != maker))
            continue;
        Precision made = maker.valid() ? decisions[maker].precision : Precision::Fp32;
        const NodeId head = maker.valid() ? groups_.head[maker] : NodeId();
        if (hasQuantizedWeights(made) && !rulesOf(Target::OnnxRuntime).quantizesResult(source_, source_[head], made))
            made = Precision::Fp32;
        std::set<Precision> wanted;
        if (uses_.isOutput[id]) wanted.insert(Precision::Fp32);
        for (const NodeId reader : uses_.readers[id])
            if (const Decision& decision = decisions[reader]; decision.computes)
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
    return timeOf(plan.decisions);
}

const MeasuredTimes::Whole* CostModel::runWith(NodeId id, Precision precision) const {
    const MeasuredTimes::Whole* found = nullptr;
    for (const MeasuredTimes::Whole& whole : measured_->wholes)
        if (precision != Precision::Fp32 && whole.decisions[id].precision == precision &&
            (found == nullptr || whole.base == precision))
            found = &whole;
    return found;
}

double CostModel::measuredTimeOf(const IdVector<NodeId, Decision>& decisions) const {
    constexpr double kTick = 1e-6;  // so that a layer which took no time still counts towards a share
    const LayerTimes& plain = measured_->source;
    double time = plain.total();
    double unmeasured = conversions(decisions);
    double conversionRate = 0;
    for (const MeasuredTimes::Whole& whole : measured_->wholes) {
        double rest = whole.times.total() - plain.total();  // what that run changed outside its quantized layers
        double all = 0;
        double taken = 0;
        for (const NodeId id : plain.layers.ids()) {
            if (whole.decisions[id].precision == Precision::Fp32) continue;
            const double change = whole.times.layers[id] - plain.layers[id];
            rest -= change;
            all += plain.layers[id] + kTick;
            if (runWith(id, decisions[id].precision) != &whole) continue;
            time += change;
            taken += plain.layers[id] + kTick;
        }
        if (taken == 0) continue;
        const double converted = conversions(whole.decisions);
        time += rest * taken / all;
        unmeasured -= converted * taken / all;
        if (converted > 0)
            conversionRate = std::max(
                conversionRate,
                std::accumulate(whole.times.converting.begin(), whole.times.converting.end(), 0.0) / converted);
    }
    return std::max(time + conversionRate * std::max(unmeasured, 0.0) + kTick, 0.0) / (plain.total() + kTick);
}

double CostModel::timeOf(const IdVector<NodeId, Decision>& decisions) const {
    if (cost_ == Cost::Measured) return measuredTimeOf(decisions);
    double whole = 0;
    double time = conversions(decisions);
    for (const NodeId id : macs_.ids()) {
        whole += macs_[id];
        time += macs_[id] * presetOf(decisions[id].precision).relativeTime;
    }
    return time / std::max(whole, 1.0);
}

double CostModel::weightOf(NodeId id) const {
    if (cost_ == Cost::Measured) {
        constexpr double kLeast = 1e-3;  // of the model's time; a smaller gain is lost in the noise
        const double low = measured_->wholes.empty() ? 0 : measured_->wholes.front().times.layers[id];
        return std::max({measured_->source.layers[id] - low, kLeast * measured_->source.total(), 1e-6});
    }
    if (const TensorId input = source_[id].input(0); cost_ == Cost::Time)
        return macs_[id] + (input.valid() ? 2 * conversionCost(elementsOf(source_, input, records_)) : 1);
    double values = 1;
    for (const TensorId input : source_[id].inputs)
        if (input.valid() && isShape_[input]) values += elementsOf(source_, input, nullptr);
    return values;
}

}  // namespace ql
