#include "core/quant/decide/range_chooser.h"

#include <ranges>

#include "core/model/labels.h"
#include "core/model/operators.h"

namespace ql {
namespace {

/// Returns the range outside which the node's output no longer changes with its first input.
Range rangeThatMatters(const Model& model, const Node& node) {
    if (const auto bounds = clipBounds(model, node)) return {bounds->low, bounds->high};
    if (node.is("HardSwish")) return {-3, HUGE_VAL};
    const double alpha = node.is("HardSigmoid") ? node.real("alpha", 0.2F) : 0;
    if (alpha <= 0) return {-HUGE_VAL, HUGE_VAL};
    return {-node.real("beta", 0.5F) / alpha, (1 - node.real("beta", 0.5F)) / alpha};
}

/// Marks the tensors of which a later node, such as TopK, keeps only the greatest values, which are exactly those that
/// clipping would cut. The mark propagates upstream through nodes that preserve peaks, and then to the operands of the
/// Conv or MatMul before them, whose extremes produce the peaks.
IdVector<TensorId, bool> findPeakFeeders(const Model& model) {
    IdVector<TensorId, bool> direct(model.values.size());
    IdVector<TensorId, bool> feeds(model.values.size());
    const std::vector<NodeId> nodes = liveNodes(model);
    for (const NodeId id : std::views::reverse(nodes)) {
        const Node& node = model[id];
        const bool isOnTheWay = node.output().valid() && direct[node.output()];
        const bool passes = picksElements(node) || hasTrait(node, OpTrait::KeepsPeaks);
        const bool picksPeaks = hasTrait(node, OpTrait::PicksPeaks);
        for (const TensorId input : node.inputs) {
            if (!input.valid()) continue;
            direct[input] = direct[input] || picksPeaks || (isOnTheWay && passes);
            feeds[input] = feeds[input] || direct[input] || (isOnTheWay && isConvOrMatMul(node));
        }
    }
    return feeds;
}

}  // namespace

RangeChooser::RangeChooser(const Model& model, const Model& source, const Recipe& recipe, const Records& records,
                           WeightStore& store)
    : model_(model),
      recipe_(recipe),
      records_(records),
      store_(store),
      uses_(model),
      feedsPeak_(findPeakFeeders(model)) {
    if (recipe.ranges.empty()) return;
    const auto labels = tensorLabels(source);
    std::map<std::string, Range> unused = recipe.ranges;
    for (const TensorId id : labels.ids())
        if (auto entry = unused.extract(labels[id])) overrides_[id] = entry.mapped();
    for (const auto& [label, range] : unused) unmatched_.push_back(label);
}

Range RangeChooser::calibrate(const Statistics& statistics, const Calibration& calibration, bool symmetric) const {
    const Tensor question = Tensor::of<double>({static_cast<double>(calibration.method), calibration.percentile,
                                                symmetric ? 1.0 : 0.0, static_cast<double>(statistics.count),
                                                static_cast<double>(statistics.zeros), statistics.min, statistics.max});
    std::vector<uint64_t> bins;
    bins.reserve(2 * statistics.bins.size());
    for (const Bin& bin : statistics.bins) bins.insert(bins.end(), {bin.key, bin.count});
    const Tensor answer = store_.get(Key().with(question).with(Tensor::of(bins)), [&] {
        const Range range = chooseRange(statistics, calibration, symmetric);
        return Tensor::of<double>({range.low, range.high});
    });
    return {answer.data<double>()[0], answer.data<double>()[1]};
}

Range RangeChooser::rangeOf(TensorId id, DType format) const {
    return rangeOf(id, records_.find(id)->statistics, format);
}

Range RangeChooser::rangeOf(TensorId id, const Statistics& statistics, DType format) const {
    if (const auto chosen = overrides_.find(id); chosen != overrides_.end()) return chosen->second;
    const bool keepsPeaks = recipe_.calibration.method == Method::Mse && feedsPeak_[id];
    const Range range =
        recipe_.calibration.method == Method::Mse && format != DType::Int8
            ? rangeWithHeadroom(statistics)
            : calibrate(statistics, keepsPeaks ? Calibration{Method::MinMax} : recipe_.calibration, isSymmetric(id));
    if (uses_.isOutput[id] || uses_.readers[id].empty()) return range;
    Range matters;
    for (const NodeId reader : uses_.readers[id]) {
        const Range part = rangeThatMatters(model_, model_[reader]);
        matters = {std::min(matters.low, part.low), std::max(matters.high, part.high)};
    }
    return {std::max(range.low, matters.low), std::min(range.high, matters.high)};
}

}  // namespace ql
