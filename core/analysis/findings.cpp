#include "core/analysis/findings.h"

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/recipe/edits.h"

namespace ql {
namespace {

std::string numberText(double value) {
    return value >= 100 && value < 1e6 ? formatted("{:.0f}", value) : formatted("{:.3g}", value);
}

class FindingCollector {
public:
    FindingCollector(const Plan& plan, const Records* records)
        : plan_(plan), model_(*plan.source), records_(records), uses_(model_), groups_(fusedGroupsOf(model_)) {}

    std::vector<Finding> run() {
        for (const Problem& problem : plan_.problems)
            findings_.push_back({problem.kind, problem.sentence, problem.nodes[0]});
        for (const NodeId id : liveNodes(model_)) {
            if (groups_.head[id] != id) continue;
            checkHazard(id);
            if (model_[id].is("Concat")) checkConcat(id);
        }
        checkDepthwise();
        checkSamples();
        checkInt4Weights();
        for (const auto& [id, quantizer] : plan_.quantizers)
            if (isByte(quantizer.type)) checkOutliers(id);
        checkDeadChannels();
        std::ranges::stable_sort(findings_, {}, &Finding::isAvoided);
        return std::move(findings_);
    }

private:
    /// Returns the tensor's calibration record, or null if no finite value was recorded for it.
    const TensorRecord* recordOf(TensorId id) const {
        const TensorRecord* record = records_ != nullptr ? records_->find(id) : nullptr;
        return record != nullptr && record->statistics.count > 0 ? record : nullptr;
    }

    /// Returns the nodes that cause the tensor to be quantized to a static range: its consumers in such a precision,
    /// and its producer if that quantizes its result.
    std::vector<NodeId> quantizersOf(TensorId id) const {
        std::vector<NodeId> nodes = uses_.readers[id];
        if (const NodeId producer = model_[id].producer;
            producer.valid() && plan_.recipe.targetRules().quantizesResult(model_, model_[groups_.head[producer]],
                                                                           plan_.decisions[producer].precision))
            nodes.push_back(producer);
        std::erase_if(nodes, [&](NodeId node) { return !hasStaticRanges(plan_.decisions[node].precision); });
        return nodes;
    }

    /// Reports a hazard that the quantizer found at this node, such as a mask or an FP16 overflow. Nodes with the same
    /// cause share one finding.
    void checkHazard(NodeId id) {
        const Decision& decision = plan_.decisions[id];
        if (!decision.isHazard) return;
        const bool isAvoided = decision.precision != decision.asked;
        const auto [entry, isNew] = hazardFindings_.try_emplace({decision.note, isAvoided}, findings_.size());
        if (isNew)
            findings_.push_back(
                {.kind = "hazard",
                 .sentence = formatted("{}{}{}.", describeNode(model_, id),
                                       isAvoided ? formatted(" stays in {}, since ", presetOf(decision.precision).title)
                                                 : formatted(" is {}, but ", nameOf(decision.precision)),
                                       decision.note),
                 .node = id,
                 .remedy = isAvoided ? "" : "Keep in FP32",
                 .isAvoided = isAvoided});
        if (!isAvoided) findings_[entry->second].toKeepInFp32.push_back(id);
    }

    /// Reports an 8-bit Concat whose inputs differ so much in magnitude that one range cannot serve them all.
    void checkConcat(NodeId id) {
        constexpr double kMagnitudeRatio = 16;  // at this ratio, the smallest input keeps only 4 of the 8 bits
        const TensorId output = model_[id].output();
        if (!plan_.quantizers.contains(output) || !isByte(plan_.quantizers.at(output).type)) return;
        Range sizes{HUGE_VAL, 0};
        for (const TensorId input : model_[id].inputs)
            if (const TensorRecord* record = recordOf(input); record != nullptr && record->statistics.magnitude() > 0)
                sizes = {std::min(sizes.low, record->statistics.magnitude()),
                         std::max(sizes.high, record->statistics.magnitude())};
        if (sizes.high < kMagnitudeRatio * sizes.low) return;
        reported_.insert(output);
        findings_.push_back(
            {"mixed-concat",
             formatted("{} joins values up to {} with values up to {}. One INT8 range leaves the small ones about {}.",
                       describeNode(model_, id), numberText(sizes.high), numberText(sizes.low),
                       countText(std::llround(255 * sizes.low / sizes.high) + 1, "level")),
             id, output, "Keep in FP32", quantizersOf(output)});
    }

    /// Reports depthwise and grouped Conv nodes whose weights have a per-tensor scale.
    void checkDepthwise() {
        if (plan_.recipe.perChannel) return;
        std::vector<NodeId> nodes = liveNodes(model_);
        std::erase_if(nodes, [&](NodeId id) {
            const Decision& decision = plan_.decisions[id];
            return !hasIntegerWeights(decision.isHazard ? decision.asked : decision.precision) ||
                   !model_[id].is("Conv") || model_[id].integer("group", 1) == 1;
        });
        if (nodes.empty()) return;
        findings_.push_back({.kind = "per-tensor-depthwise",
                             .sentence = formatted(
                                 "The weights of {} share one scale each, though such channels differ widely in size.",
                                 countText(std::ssize(nodes), "depthwise or grouped Conv node")),
                             .node = nodes.front(),
                             .remedy = "Scale each channel",
                             .wantsPerChannel = true});
    }

    /// Reports static ranges that were calibrated on random noise, or on too few samples.
    void checkSamples() {
        constexpr double kLeastSamples = 16;
        if (records_ == nullptr || !plan_.hasStaticRanges()) return;
        // A feed may be a batch, so count the samples from the number of input elements that were recorded.
        auto samples = static_cast<double>(records_->feeds);
        for (const TensorId input : model_.inputs()) {
            const Shape sizes = model_[input].type.sizes();
            if (sizes.size() < 2 || std::ranges::min(std::span(sizes).subspan(1)) <= 0 || recordOf(input) == nullptr)
                continue;
            samples = std::max(samples, static_cast<double>(recordOf(input)->statistics.count) /
                                            static_cast<double>(sizeFrom(sizes, 1)));
        }
        if (!records_->isRandom && samples >= kLeastSamples) return;
        findings_.push_back(
            {.kind = records_->isRandom ? "random-samples" : "few-samples",
             .sentence = records_->isRandom
                             ? "The INT8 ranges come from random noise, which says little about real inputs."
                             : formatted("The INT8 ranges rest on {}, so other inputs are likely to be clipped.",
                                         countText(std::llround(samples), "sample")),
             .remedy = "Choose samples…",
             .wantsOtherSamples = true});
    }

    /// Reports 4-bit weights that were rounded without real samples, which GPTQ needs.
    void checkInt4Weights() {
        if (plan_.countIn(Precision::W4) == 0 || plan_.recipe.recovery == Recovery::None) return;
        if (records_ != nullptr && !records_->isRandom) return;
        findings_.push_back({.kind = "uncompensated-weights",
                             .sentence = "The 4-bit weights were rounded without real samples, so nothing makes up for "
                                         "their error, and the most sensitive layers were not measured.",
                             .remedy = "Choose samples…",
                             .wantsOtherSamples = true});
    }

    /// Reports an 8-bit tensor whose range is set by a few channels that are far larger than the median channel.
    void checkOutliers(TensorId id) {
        constexpr double kOutlierRatio = 16;
        const TensorRecord* record = recordOf(id);
        if (record == nullptr || record->channels.min.size() < 8 || reported_.contains(id)) return;
        const std::vector<double> sizes = record->channelSizes();
        if (sizes.size() < 4) return;
        const double typical = sizes[sizes.size() / 2];
        const Range span = plan_.quantizers.at(id).span();
        if (std::max(-span.low, span.high) < kOutlierRatio * typical) return;
        const int64_t wide =
            std::ranges::count_if(sizes, [&](double size) { return size > kOutlierRatio / 2 * typical; });
        if (wide == 0) return;  // the range is wide for another reason
        findings_.push_back(
            {"outlier-channels",
             formatted("In '{}', {} of {} channels reach up to {} while half stay within {}. The few take most of "
                       "the INT8 range.",
                       model_[id].name, wide, record->channels.min.size(), numberText(sizes.back()),
                       numberText(typical)),
             model_[id].producer, id, "Keep in FP32", quantizersOf(id)});
    }

    /// Reports, in one finding, the layers in which at least a tenth of the output channels are zero in every sample.
    void checkDeadChannels() {
        struct Layer {
            NodeId node;
            TensorId result;
            size_t dead, channels;
        };
        std::vector<Layer> layers;
        for (const NodeId id : liveNodes(model_)) {
            if (!isConvOrMatMul(model_[id])) continue;
            const TensorId result = model_[groups_.of(id).back()].output();
            const TensorRecord* record = recordOf(result);
            if (record == nullptr || record->channels.min.size() < 4 || records_->isRandom) continue;
            Layer layer{id, result, 0, record->channels.min.size()};
            for (size_t i = 0; i < layer.channels; ++i)
                layer.dead += record->channels.min[i] == 0 && record->channels.max[i] == 0 ? 1 : 0;
            if (layer.dead * 10 >= layer.channels && record->statistics.count >= 32 * layer.channels)
                layers.push_back(layer);
        }
        if (layers.empty()) return;
        const Layer worst = std::ranges::max(layers, {}, [](const Layer& layer) {
            return static_cast<double>(layer.dead) / static_cast<double>(layer.channels);
        });
        const std::string others = layers.size() > 1 ? formatted(", and so are a tenth or more in {}",
                                                                 countText(layers.size() - 1, "other layer"))
                                                     : "";
        findings_.push_back(
            {.kind = "dead-channels",
             .sentence = formatted("After {}, {} of {} channels are zero in every sample{}. They are "
                                   "dead, or the samples or their preprocessing never wake them.",
                                   describeNode(model_, worst.node), worst.dead, worst.channels, others),
             .node = worst.node,
             .tensor = worst.result,
             .remedy = "Choose samples…",
             .wantsOtherSamples = true});
    }

    const Plan& plan_;
    const Model& model_;
    const Records* records_;
    Uses uses_;
    FusedGroups groups_;
    std::map<std::pair<std::string, bool>, size_t> hazardFindings_;  // indices in findings_, by note and isAvoided
    std::set<TensorId> reported_;                                    // Concat outputs that already have a finding
    std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> findingsOf(const Plan& plan, const Records* records) {
    return FindingCollector(plan, records).run();
}

Recipe remedied(const Recipe& recipe, const Finding& finding, const FusedGroups& groups,
                const IdVector<NodeId, std::string>& labels) {
    Recipe result = withNodes(recipe, finding.toKeepInFp32, Precision::Fp32, groups, labels);
    result.perChannel = result.perChannel || finding.wantsPerChannel;
    return result;
}

}  // namespace ql
