#include "core/analysis/cost.h"

#include <numeric>

#include "core/model/summary.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// Estimates the cost of converting a tensor to another precision, in FP32 MACs. An element costs several MACs because
/// a conversion is memory-bound, unlike a Conv or MatMul. The constant term is for launching a separate kernel.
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
        const NodeId producer = source_[id].producer;
        if (source_.typeOf(id) != DType::Float32 || isShape_[id] ||
            (producer.valid() && groups_.of(producer).back() != producer))
            continue;
        Precision produced = producer.valid() ? decisions[producer].precision : Precision::Fp32;
        const NodeId head = producer.valid() ? groups_.head[producer] : NodeId();
        if (hasQuantizedWeights(produced) &&
            !rulesOf(Target::OnnxRuntime).quantizesResult(source_, source_[head], produced))
            produced = Precision::Fp32;
        std::set<Precision> wanted;
        if (uses_.isOutput[id]) wanted.insert(Precision::Fp32);
        for (const NodeId reader : uses_.readers[id])
            if (const Decision& decision = decisions[reader]; decision.computes)
                wanted.insert(isWeightOnly(decision.precision) ? Precision::Fp32 : decision.precision);
        wanted.erase(produced);
        // Dynamic quantization takes one more pass over the tensor, to find its range.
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
    constexpr double kEpsilon = 1e-6;  // in ms; gives a layer whose measured time is 0 some weight in the fractions
    const LayerTimes& fp32 = measured_->source;
    double time = fp32.total();
    double unmeasured = conversions(decisions);
    double conversionRate = 0;
    // Start from the FP32 time, and apply the measured change of each quantized layer. What a profiled run changed
    // outside its quantized layers is applied in proportion to the FP32 time of the layers that are taken from that
    // run, and the same fraction of the run's conversions counts as measured. The remaining conversions are charged at
    // the highest rate that any of those runs showed.
    for (const MeasuredTimes::Whole& whole : measured_->wholes) {
        double otherChange = whole.times.total() - fp32.total();  // the change outside its quantized layers
        double quantizedTime = 0;
        double takenTime = 0;
        for (const NodeId id : fp32.layers.ids()) {
            if (whole.decisions[id].precision == Precision::Fp32) continue;
            const double change = whole.times.layers[id] - fp32.layers[id];
            otherChange -= change;
            quantizedTime += fp32.layers[id] + kEpsilon;
            if (runWith(id, decisions[id].precision) != &whole) continue;
            time += change;
            takenTime += fp32.layers[id] + kEpsilon;
        }
        if (takenTime == 0) continue;
        const double converted = conversions(whole.decisions);
        time += otherChange * takenTime / quantizedTime;
        unmeasured -= converted * takenTime / quantizedTime;
        if (converted > 0)
            conversionRate = std::max(
                conversionRate,
                std::accumulate(whole.times.converting.begin(), whole.times.converting.end(), 0.0) / converted);
    }
    return std::max(time + conversionRate * std::max(unmeasured, 0.0) + kEpsilon, 0.0) / (fp32.total() + kEpsilon);
}

double CostModel::timeOf(const IdVector<NodeId, Decision>& decisions) const {
    if (cost_ == Cost::Measured) return measuredTimeOf(decisions);
    double whole = 0;
    double time = conversions(decisions);
    for (const NodeId id : macs_.ids()) {
        whole += macs_[id];
        // No runtime has a weight-only convolution. The weights are widened, and it computes in FP32.
        const bool isWidened = isWeightOnly(decisions[id].precision) && source_[id].op.starts_with("Conv");
        time += macs_[id] * (isWidened ? 1 : presetOf(decisions[id].precision).relativeTime);
    }
    return time / std::max(whole, 1.0);
}

double CostModel::weightOf(NodeId id) const {
    if (cost_ == Cost::Measured) {
        constexpr double kLeastGain = 1e-3;  // a fraction of the model's time; a smaller gain is lost in timing noise
        const double low = measured_->wholes.empty() ? 0 : measured_->wholes.front().times.layers[id];
        return std::max({measured_->source.layers[id] - low, kLeastGain * measured_->source.total(), 1e-6});
    }
    if (const TensorId input = source_[id].input(0); cost_ == Cost::Time)
        return macs_[id] + (input.valid() ? 2 * conversionCost(elementsOf(source_, input, records_)) : 1);
    double values = 1;
    for (const TensorId input : source_[id].inputs)
        if (input.valid() && isShape_[input]) values += elementsOf(source_, input, nullptr);
    return values;
}

}  // namespace ql
