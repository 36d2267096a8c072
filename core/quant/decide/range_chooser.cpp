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

/// Widens the range of a Conv's smoothed input. Smoothing has brought every channel's extreme in these feeds near the
/// end of the range, and a new feed exceeds each extreme with a chance of about 1 / `feeds`. The range stays within the
/// bounds of a Clip that makes the tensor, so that runtimes can still drop the Clip.
Range withRoomForNewSamples(const Model& model, TensorId id, Range range, size_t feeds) {
    constexpr double kMostRoom = 1.25;
    constexpr double kEnoughFeeds = 64;  // from here on, room only makes the steps coarser
    const double room = std::clamp(1 + 4 * (1 / static_cast<double>(feeds) - 1 / kEnoughFeeds), 1.0, kMostRoom);
    const NodeId producer = model[id].producer;
    const std::optional<Bounds> bounds = producer.valid() ? clipBounds(model, model[producer]) : std::nullopt;
    if (!bounds) return {range.low * room, range.high * room};
    return {std::clamp<double>(bounds->low, std::min(range.low * room, range.low), range.low),
            std::clamp<double>(bounds->high, range.high, std::max(range.high * room, range.high))};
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
                           WeightStore& store, const Fisher* fisher)
    : model_(model),
      recipe_(recipe),
      records_(records),
      store_(store),
      fisher_(fisher),
      uses_(model),
      feedsPeak_(findPeakFeeders(model)) {
    if (recipe.ranges.empty()) return;
    const auto labels = tensorLabels(source);
    std::map<std::string, Range> unused = recipe.ranges;
    for (const TensorId id : labels.ids())
        if (auto entry = unused.extract(labels[id])) overrides_[id] = entry.mapped();
    for (const auto& [label, range] : unused) unmatched_.push_back(label);
}

Range RangeChooser::calibrate(const Statistics& statistics, const Calibration& calibration, bool symmetric,
                              const std::optional<ActivationFisher>& gradients) const {
    const double weight = gradients ? gradients->relativeLoss(1) : 0;  // also tells one Fisher from another
    const Tensor question =
        Tensor::of<double>({static_cast<double>(calibration.method), calibration.percentile, calibration.clippingWeight,
                            symmetric ? 1.0 : 0.0, static_cast<double>(statistics.count),
                            static_cast<double>(statistics.zeros), statistics.min, statistics.max, weight});
    std::vector<uint64_t> bins;
    bins.reserve(2 * statistics.bins.size());
    for (const Bin& bin : statistics.bins) bins.insert(bins.end(), {bin.key, bin.count});
    const Tensor answer = store_.get(Key().with(question).with(Tensor::of(bins)), [&] {
        const Range range = weight > 0 ? gradients->bestRange(statistics, records_.feeds, symmetric)
                                       : chooseRange(statistics, calibration, symmetric);
        return Tensor::of<double>({range.low, range.high});
    });
    return {answer.data<double>()[0], answer.data<double>()[1]};
}

Range RangeChooser::rangeOf(TensorId id, DType format) const {
    return rangeOf(id, records_.find(id)->statistics, format);
}

Range RangeChooser::rangeOf(TensorId id, const Statistics& statistics, DType format) const {
    if (const auto chosen = overrides_.find(id); chosen != overrides_.end()) return chosen->second;
    const bool isMse = recipe_.calibration.method == Method::Mse;
    const bool isSmoothed = records_.find(id) == nullptr || &statistics != &records_.find(id)->statistics;
    const auto multipliesRows = [&](NodeId reader) { return model_[reader].isAny({"MatMul", "Gemm"}); };
    Calibration calibration = recipe_.calibration;
    std::optional<ActivationFisher> gradients;
    if (isMse && feedsPeak_[id]) {
        calibration = {Method::MinMax};
    } else if (isMse && isSmoothed && std::ranges::any_of(uses_.readers[id], multipliesRows)) {
        calibration = kForSmoothedTokens;
    } else if (isMse && !isSmoothed && fisher_ != nullptr) {
        gradients = fisher_->ofRounding(model_, id, uses_.readers[id]);
    }
    Range range = isMse && format != DType::Int8 ? rangeWithHeadroom(statistics)
                                                 : calibrate(statistics, calibration, isSymmetric(id), gradients);
    if (isMse && isSmoothed && format == DType::Int8 && std::ranges::none_of(uses_.readers[id], multipliesRows))
        range = withRoomForNewSamples(model_, id, range, records_.feeds);
    if (uses_.isOutput[id] || uses_.readers[id].empty()) return range;
    Range matters;
    for (const NodeId reader : uses_.readers[id]) {
        const Range part = rangeThatMatters(model_, model_[reader]);
        matters = {std::min(matters.low, part.low), std::max(matters.high, part.high)};
    }
    return {std::max(range.low, matters.low), std::min(range.high, matters.high)};
}

}  // namespace ql
