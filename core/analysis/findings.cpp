#include "core/analysis/findings.h"

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/recipe/edits.h"

namespace ql {
namespace {

std::string numberOf(double value) {
    return value >= 100 && value < 1e6 ? formatted("{:.0f}", value) : formatted("{:.3g}", value);
}

class Finder {
public:
    Finder(const Plan& plan, const Records* records)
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
        checkNibbles();
        for (const auto& [id, quantizer] : plan_.quantizers)
            if (isByte(quantizer.type)) checkOutliers(id);
        for (const NodeId id : liveNodes(model_))
            if (isConvOrMatMul(model_[id])) checkDead(id);
        std::ranges::stable_sort(findings_, {}, &Finding::isAvoided);
        return std::move(findings_);
    }

private:
    const TensorRecord* seen(TensorId id) const {
        const TensorRecord* record = records_ != nullptr ? records_->find(id) : nullptr;
        return record != nullptr && record->statistics.count > 0 ? record : nullptr;
    }

    /// The nodes that make the tensor INT8: its maker if that quantizes it, and its INT8 readers.
    std::vector<NodeId> quantizersOf(TensorId id) const {
        std::vector<NodeId> nodes = uses_.readers[id];
        if (const NodeId maker = model_[id].producer;
            maker.valid() && plan_.recipe.targetRules().quantizesResult(model_, model_[groups_.head[maker]],
                                                                        plan_.decisions[maker].precision))
            nodes.push_back(maker);
        std::erase_if(nodes, [&](NodeId node) { return !hasStaticRanges(plan_.decisions[node].precision); });
        return nodes;
    }

    /// Masks and overflow, which the quantizer knows of. Nodes with one cause make one finding.
    void checkHazard(NodeId id) {
        const Decision& decision = plan_.decisions[id];
        if (!decision.isHazard) return;
        const bool isAvoided = decision.precision != decision.asked;
        const auto [entry, isNew] = byNote_.try_emplace({decision.note, isAvoided}, findings_.size());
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

    void checkConcat(NodeId id) {
        constexpr double kUnequal = 16;  // the narrow part keeps 4 bits
        const TensorId output = model_[id].output();
        if (!plan_.quantizers.contains(output) || !isByte(plan_.quantizers.at(output).type)) return;
        Range sizes{HUGE_VAL, 0};
        for (const TensorId input : model_[id].inputs)
            if (const TensorRecord* record = seen(input); record != nullptr && record->statistics.magnitude() > 0)
                sizes = {std::min(sizes.low, record->statistics.magnitude()),
                         std::max(sizes.high, record->statistics.magnitude())};
        if (sizes.high < kUnequal * sizes.low) return;
        reported_.insert(output);
        findings_.push_back(
            {"mixed-concat",
             formatted("{} joins values up to {} with values up to {}. One INT8 range leaves the small ones about {}.",
                       describeNode(model_, id), numberOf(sizes.high), numberOf(sizes.low),
                       countText(std::llround(255 * sizes.low / sizes.high) + 1, "level")),
             id, output, "Keep in FP32", quantizersOf(output)});
    }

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

    void checkSamples() {
        constexpr double kEnough = 16;
        if (records_ == nullptr || !plan_.hasStaticRanges()) return;
        // A feed may be a batch.
        auto samples = static_cast<double>(records_->feeds);
        for (const TensorId input : model_.inputs()) {
            const Shape sizes = model_[input].type.sizes();
            if (sizes.size() < 2 || std::ranges::min(std::span(sizes).subspan(1)) <= 0 || seen(input) == nullptr)
                continue;
            samples = std::max(
                samples, static_cast<double>(seen(input)->statistics.count) / static_cast<double>(sizeFrom(sizes, 1)));
        }
        if (!records_->isRandom && samples >= kEnough) return;
        findings_.push_back(
            {.kind = records_->isRandom ? "random-samples" : "few-samples",
             .sentence = records_->isRandom
                             ? "The INT8 ranges come from random noise, which says little about real inputs."
                             : formatted("The INT8 ranges rest on {}, so other inputs are likely to be clipped.",
                                         countText(std::llround(samples), "sample")),
             .remedy = "Choose samples…",
             .wantsOtherSamples = true});
    }

    void checkNibbles() {
        if (plan_.countIn(Precision::W4) == 0 || plan_.recipe.recovery == Recovery::None) return;
        if (records_ != nullptr && !records_->isRandom) return;
        findings_.push_back({.kind = "uncompensated-weights",
                             .sentence = "The 4-bit weights were rounded without real samples, so nothing makes up for "
                                         "their error, and the most sensitive layers were not measured.",
                             .remedy = "Choose samples…",
                             .wantsOtherSamples = true});
    }

    void checkOutliers(TensorId id) {
        constexpr double kApart = 16;
        const TensorRecord* record = seen(id);
        if (record == nullptr || record->channels.min.size() < 8 || reported_.contains(id)) return;
        const std::vector<double> sizes = record->channelSizes();
        if (sizes.size() < 4) return;
        const double typical = sizes[sizes.size() / 2];
        const Range span = plan_.quantizers.at(id).span();
        if (std::max(-span.low, span.high) < kApart * typical) return;
        const int64_t wide = std::ranges::count_if(sizes, [&](double size) { return size > kApart / 2 * typical; });
        if (wide == 0) return;  // the range is wide for another reason
        findings_.push_back(
            {"outlier-channels",
             formatted("In '{}', {} of {} channels reach up to {} while half stay within {}. The few take most of "
                       "the INT8 range.",
                       model_[id].name, wide, record->channels.min.size(), numberOf(sizes.back()), numberOf(typical)),
             model_[id].producer, id, "Keep in FP32", quantizersOf(id)});
    }

    void checkDead(NodeId id) {
        const TensorId result = model_[groups_.of(id).back()].output();
        const TensorRecord* record = seen(result);
        if (record == nullptr || record->channels.min.size() < 4 || records_->isRandom) return;
        const size_t channels = record->channels.min.size();
        int64_t dead = 0;
        for (size_t i = 0; i < channels; ++i)
            dead += record->channels.min[i] == 0 && record->channels.max[i] == 0 ? 1 : 0;
        if (dead * 10 < channels || record->statistics.count < 32 * channels) return;
        findings_.push_back({.kind = "dead-channels",
                             .sentence = formatted("After {}, {} of {} channels are zero in every sample. They are "
                                                   "dead, or the samples or their preprocessing never wake them.",
                                                   describeNode(model_, id), dead, channels),
                             .node = id,
                             .tensor = result,
                             .remedy = "Choose samples…",
                             .wantsOtherSamples = true});
    }

    const Plan& plan_;
    const Model& model_;
    const Records* records_;
    Uses uses_;
    FusedGroups groups_;
    std::map<std::pair<std::string, bool>, size_t> byNote_;
    std::set<TensorId> reported_;
    std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> findingsOf(const Plan& plan, const Records* records) { return Finder(plan, records).run(); }

Recipe remedied(const Recipe& recipe, const Finding& finding, const FusedGroups& groups,
                const IdVector<NodeId, std::string>& labels) {
    Recipe result = withNodes(recipe, finding.toKeepInFp32, Precision::Fp32, groups, labels);
    result.perChannel = result.perChannel || finding.wantsPerChannel;
    return result;
}

}  // namespace ql
