#include "core/quant/decide/choose.h"

#include <ranges>

#include "core/model/operators.h"
#include "core/model/schema.h"
#include "core/model/sizing.h"
#include "core/quant/decide/hazards.h"
#include "core/quant/decide/storage.h"
#include "core/quant/graph/canonical.h"
#include "core/quant/recipe/rules.h"
#include "core/quant/statistics/work.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

/// Marks the nodes that determine a tensor's size, which then stay in float. It marks none if they have more than a
/// quarter of the MACs, since only a measurement can then tell which of them matter.
IdVector<NodeId, bool> minorNodesThatSetSizes(const Model& model, const Recipe& recipe, const Records* records) {
    constexpr double kMinor = 0.25;
    IdVector<NodeId, bool> none(model.nodes.size());
    const IdVector<NodeId, bool> found = recipe.needsRanges() ? nodesThatSetSizes(model) : none;
    if (std::ranges::count(found, true) == 0) return none;
    const IdVector<NodeId, double> macs = macsOf(model, records);
    double excess = 0;
    for (const NodeId id : macs.ids()) excess += macs[id] * (found[id] ? 1 - kMinor : -kMinor);
    return excess <= 0 ? found : none;
}

/// Whether the whole model's output is measured on real samples, to find the layers that ruin it.
bool isMeasured(const Recipe& recipe, const Records* records) {
    return recipe.base != Precision::Fp32 && recipe.recovery != Recovery::None && records != nullptr &&
           records->samples && !records->isRandom;
}

class PrecisionChooser {
public:
    PrecisionChooser(const Model& model, const FusedGroups& groups, const Model& source, const Recipe& recipe,
                     const Records* records)
        : model_(model),
          source_(source),
          recipe_(recipe),
          target_(recipe.targetRules()),
          records_(records),
          groups_(groups),
          uses_(model),
          constant_(constantTensors(model)),
          shapes_(shapeTensors(model)),
          order_(liveNodes(model)),
          setsSize_(minorNodesThatSetSizes(model, recipe, records)),
          decisions_(model.nodes.size()) {}

    IdVector<NodeId, Decision> decide(const IdVector<NodeId, int>& rules) {
        for (const NodeId id : order_) {
            if (groups_.head[id] != id) continue;
            int rule = -1;
            for (const NodeId member : groups_.of(id)) rule = std::max(rule, rules[model_.originOf(member)]);
            decisions_[id] = decideGroup(id, rule >= 0 ? recipe_.rules[rule].format : recipe_.base, rule >= 0);
        }
        if (hasStaticIntegers(recipe_.base)) quantizeBetweenLayers();
        keepReshapingInFloat32();
        for (const NodeId id : order_) decisions_[id] = decisions_[groups_.head[id]];
        chooseStorage(model_, recipe_, decisions_);
        return std::move(decisions_);
    }

private:
    /// Builds the hazard analysis on first use, because it reads weights, which the graph in a capture file lacks.
    const Hazards& hazards() const {
        return hazards_ ? *hazards_ : hazards_.emplace(model_, records_, isMeasured(recipe_, records_));
    }

    bool isActivation(TensorId id) const { return model_.typeOf(id) == DType::Float32 && !shapes_[id]; }
    bool isWeighted(const Node& node) const { return isConvOrMatMul(node) || isEmbedding(model_, node); }
    TensorId resultOf(NodeId head) const { return model_[groups_.of(head).back()].output(); }

    Precision sourcePrecisionOf(const Node& node) const {
        const TensorId result = *std::ranges::find_if(node.outputs, [&](TensorId id) { return isActivation(id); });
        const DType type = source_.values.has(result) ? source_.typeOf(result) : DType::Float32;
        return type == DType::Float16 ? Precision::Fp16 : type == DType::BFloat16 ? Precision::Bf16 : Precision::Fp32;
    }

    Decision decideGroup(NodeId id, const Format& format, bool isExplicit) const {
        const Precision asked = format.precision;
        const Node& node = model_[id];
        Decision decision{.asked = asked, .isExplicit = isExplicit, .ruleFormat = format};
        const auto isFloat32 = [&](TensorId input) { return model_.typeOf(input) == DType::Float32; };
        decision.computes = std::ranges::any_of(node.inputs, isFloat32) &&
                            std::ranges::any_of(node.outputs, [&](TensorId output) { return isActivation(output); }) &&
                            node.subgraphs().empty() && !hasTrait(node, OpTrait::Retypes) && !node.isMalformed &&
                            !isRandom(node);
        if (decision.computes) decision.precision = decision.source = sourcePrecisionOf(node);
        if (asked == Precision::Fp32 && isExplicit) decision.precision = asked;
        if (asked == Precision::Fp32 && !isExplicit) decision.asked = decision.source;
        if (decision.precision == decision.asked) return decision;
        decision.note = !decision.computes           ? "it does no float32 arithmetic on activations"
                        : isWeightOnly(asked)        ? weightOnlyObstacle(id, asked)
                        : hasQuantizedWeights(asked) ? integerObstacle(id, decision)
                                                     : halfObstacle(id, asked);
        if (!decision.note.empty()) return decision;
        if (isWeightOnly(asked)) {
            decision.note = asked == Precision::W4 ? fourBitObstacle(node, recipe_.resolve(format).block) : "";
            decision.precision = decision.note.empty() ? asked : Precision::W8;
            if (asked == Precision::W8 && format.hasOptions() && node.isAny({"Conv", "ConvTranspose"}))
                decision.note = "a convolution has one symmetric scale for each channel, whatever its format says";
            return decision;
        }
        decision.note = hazardOf(id, asked);
        decision.isHazard = !decision.note.empty();
        if (decision.note.empty() || isExplicit) decision.precision = asked;
        if (decision.precision == Precision::Int8 && !isExplicit && hasOutlierOutput(id))
            std::tie(decision.precision, decision.note) = std::pair(
                Precision::W8A16, "the target rounds its result too, where a few channels would take most of 8 bits");
        return decision;
    }

    /// Whether the target quantizes the output of this MatMul or Gemm, and that output has outlier channels. Smoothing
    /// can rescale a layer's input, but not its output.
    bool hasOutlierOutput(NodeId head) const {
        constexpr double kOutlierRatio = 8;
        if (!model_[head].isAny({"MatMul", "Gemm"}) || !constant_[model_[head].input(1)] ||
            !recipe_.targetRules().quantizesResult(model_, model_[head], Precision::Int8))
            return false;
        const TensorRecord* record = records_->find(resultOf(head));
        const std::vector<double> sizes = record != nullptr ? record->channelSizes() : std::vector<double>();
        return !sizes.empty() && sizes.back() > kOutlierRatio * sizes[sizes.size() / 2];
    }

    std::string halfObstacle(NodeId head, Precision asked) const {
        const DType type = halfTypeOf(asked);
        for (const NodeId id : groups_.of(head)) {
            if (readsDequantized(model_[id])) return "it is already quantized";
            if (!slotsComputingIn(model_, model_[id], opsetForTypes(model_, type), type))
                return formatted("ONNX does not define {} for {}", model_[id].op, type);
            if (std::string obstacle = target_.obstacle(model_, model_[id], asked); !obstacle.empty()) return obstacle;
        }
        return "";
    }

    std::string weightOnlyObstacle(NodeId id, Precision asked) const {
        const Node& node = model_[id];
        if (readsDequantized(node)) return "it is already quantized";
        if (hasTrait(node, OpTrait::Recurrent)) return "recurrent layers have no kernel for narrow weights";
        if (!isWeighted(node)) return "only products and embeddings have weights to quantize";
        if (std::string obstacle = target_.obstacle(model_, node, asked); !obstacle.empty()) return obstacle;
        const TensorId weights = node.input(isConvOrMatMul(node) ? 1 : 0);
        if (!constant_[weights])
            return constant_[node.input(0)] ? "its weights are its first operand" : "it has no constant weights";
        const Weight* stored =
            model_.weightOf(model_[weights].weight ? weights : matrixBeforeTranspose(model_, weights));
        return stored == nullptr || stored->extent().isFinite ? "" : "its weights hold infinities or NaN";
    }

    std::string fourBitObstacle(const Node& node, int64_t block) const {
        const auto needsWhole = [&](int64_t depth) {
            return target_.blocks.fits(depth, block) ? "" : formatted("the target needs whole blocks of {}", block);
        };
        if (!isConvOrMatMul(node)) return needsWhole(model_[node.input(0)].type.sizes()[1]);
        const Shape sizes = model_[node.input(1)].type.sizes();
        if (!node.isAny({"MatMul", "Gemm"})) return "runtimes have no 4-bit convolution";
        if (sizes.size() != 2 || std::ranges::min(sizes) <= 0 || node.flag("transA") || constant_[node.input(0)])
            return "4 bits need a plain product of rows and one matrix";
        return needsWhole(sizes[node.flag("transB") ? 1 : 0]);
    }

    bool readsDequantized(const Node& node) const {
        return std::ranges::any_of(node.inputs, [&](TensorId input) { return isDequantized(model_, input); });
    }

    /// Returns the activations that would be quantized if the group had the precision `asked`.
    std::vector<TensorId> quantizedBy(NodeId head, Precision asked) const {
        const Node& node = model_[head];
        std::vector<TensorId> tensors;
        for (const size_t slot : quantizedInputs(model_, node)) tensors.push_back(node.inputs[slot]);
        if (recipe_.targetRules().quantizesResult(model_, node, asked)) tensors.push_back(resultOf(head));
        std::erase_if(tensors, [&](TensorId id) { return model_.typeOf(id) != DType::Float32 || constant_[id]; });
        return tensors;
    }

    std::string recurrentObstacle(const Node& node, Precision asked) const {
        const bool isInt8 = configOf(asked).activations.type == DType::Int8;
        if (!node.is("LSTM") || !isInt8 || !target_.hasIntegerLstm)
            return formatted("{} has no {} in {}", target_.title, node.op, presetOf(asked).title);
        if (!constant_[node.input(1)] || !constant_[node.input(2)] || node.flag("layout"))
            return "the integer LSTM needs constant weights, and time as its first axis";
        for (const TensorId weights : {node.input(1), node.input(2)}) {
            if (model_.typeOf(weights) != DType::Float32) return "its weights are not float32";
            const Weight* stored = model_.weightOf(weights);
            if (stored != nullptr && stored->size() == 0) return "its weights are empty";
            if (stored != nullptr && !stored->extent().isFinite) return "its weights hold infinities or NaN";
        }
        return "";
    }

    std::string integerObstacle(NodeId id, const Decision& decision) const {
        const Node& node = model_[id];
        if (readsDequantized(node)) return "it is already quantized";
        if (hasTrait(node, OpTrait::Recurrent)) return recurrentObstacle(node, decision.asked);
        if (node.isAny({"Conv", "ConvTranspose"}) && !constant_[node.input(1)] && !decision.isExplicit)
            return "its kernel is computed in each run";
        if (!node.domain.empty() || !node.output().valid() || (node.outputs.size() > 1 && !node.is("Split")))
            return "its operator has no INT8 form";
        if (std::string obstacle = target_.obstacle(model_, node, decision.asked); !obstacle.empty()) return obstacle;
        if (hasDynamicRanges(decision.asked)) {
            if (!isWeighted(node)) return "only products and embeddings have a dynamic INT8 form";
            return decision.isExplicit || constant_[node.input(0)] || constant_[node.input(1)]
                       ? ""
                       : "it has no constant weights";
        }
        if (decision.asked == Precision::W8A16 && !target_.multipliesInt16 && isConvOrMatMul(node) &&
            !constant_[node.input(1)])
            return formatted("{} would narrow its second operand to 8 bits", target_.title);
        if (!hasIntegerWeights(decision.asked) && !isConvOrMatMul(node)) return "only products have an FP8 form";
        if (!isWeighted(node) && !decision.isExplicit)
            return "it is not between INT8 nodes with an integer kernel of its own";
        for (const TensorId tensor : quantizedBy(id, decision.asked)) {
            if (records_ == nullptr)
                return formatted("static {} needs samples to calibrate on", presetOf(decision.asked).title);
            if (records_->find(tensor) == nullptr) return "the run or the capture did not record its tensors";
            if (hazards().seen(tensor) == nullptr) return "no sample reached it";
        }
        return "";
    }

    std::string hazardOf(NodeId head, Precision asked) const {
        if (setsSize_[head]) return "it helps to set a size, such as a clip's length, which rounding would change";
        std::string hazard;
        if (hasQuantizedWeights(asked) && hasTrait(model_[head], OpTrait::Recurrent)) return hazard;
        if (hasQuantizedWeights(asked)) {
            hazard = hazards().forReaders(resultOf(head), false);
            if (const TensorId bias = model_[head].input(2);
                hazard.empty() && isConvOrMatMul(model_[head]) && bias.valid())
                hazard = hazards().inInteger(bias);
            for (const TensorId tensor : quantizedBy(head, asked))
                if (hazard.empty()) hazard = hazards().inInteger(tensor);
        } else {
            for (const NodeId id : groups_.of(head))
                if (hazard.empty()) hazard = hazards().inHalf(model_[id], halfTypeOf(asked));
        }
        return hazard;
    }

    /// Quantizes the nodes without weights that lie between integer layers. A node qualifies if its inputs are
    /// quantized anyway and its output leads to another integer layer, so that it costs almost no accuracy. A Concat of
    /// boxes and scores at the end of a model, for example, stays in float.
    void quantizeBetweenLayers() {
        IdVector<NodeId, bool> joins(model_.nodes.size());
        const auto isInt8 = [&](NodeId id) { return decisions_[groups_.head[id]].precision == recipe_.base; };
        const auto isQuantized = [&](TensorId id) {
            if (!model_[id].producer.valid()) return false;
            const NodeId head = groups_.head[model_[id].producer];
            return joins[head] || (isInt8(head) && !hasTrait(model_[head], OpTrait::Recurrent) &&
                                   recipe_.targetRules().quantizesResult(model_, model_[head], recipe_.base));
        };
        const auto hasQuantizedInputs = [&](const Node& node) {
            return std::ranges::all_of(std::span(node.inputs).first(picksElements(node) ? 1 : node.inputs.size()),
                                       isQuantized);
        };
        const auto fusesIntoConv = [&](NodeId id) {
            const auto branch = groups_.mainBranches.find(id);
            return target_.quantizesOnlySkips && branch != groups_.mainBranches.end() &&
                   isInt8(model_[model_[id].input(branch->second)].producer);
        };
        for (const NodeId id : order_) {
            const Decision& decision = decisions_[id];
            if (!decision.computes || decision.isExplicit || isWeighted(model_[id])) continue;
            if (!fusesIntoConv(id) && !(target_.joins(model_[id]) && hasQuantizedInputs(model_[id]))) continue;
            joins[id] = integerObstacle(id, {.asked = recipe_.base, .isExplicit = true}).empty() &&
                        hazardOf(id, recipe_.base).empty();
        }
        for (const NodeId id : std::views::reverse(order_)) {
            const auto readsInt8 = [&](NodeId reader) {
                return joins[reader] || (isInt8(reader) && !hasTrait(model_[reader], OpTrait::Recurrent));
            };
            const auto leadsOn = [&](TensorId output) {
                return output.valid() && std::ranges::any_of(uses_.readers[output], readsInt8);
            };
            joins[id] = joins[id] && std::ranges::any_of(model_[groups_.of(id).back()].outputs, leadsOn);
        }
        for (const NodeId id : order_) {
            if (!joins[id]) continue;
            decisions_[id].precision = recipe_.base;
            decisions_[id].note.clear();
        }
    }

    /// Returns to FP32 the 16-bit data-movement nodes whose input is still in FP32. Converting a tensor only to reshape
    /// it gains nothing.
    void keepReshapingInFloat32() {
        if (halfTypeOf(recipe_.base) == DType::Undefined) return;
        const auto isSame = [&](NodeId id) {
            return id.valid() && decisions_[groups_.head[id]].precision == recipe_.base;
        };
        const auto isIdle = [&](NodeId id) {
            return !decisions_[id].isExplicit && decisions_[id].source == Precision::Fp32 &&
                   picksElements(model_[id]) && !isWeighted(model_[id]) && isSame(id);
        };
        for (const NodeId id : order_) {
            if (!isIdle(id) || isSame(model_[model_[id].input(0)].producer)) continue;
            decisions_[id].precision = Precision::Fp32;
            decisions_[id].note = "it only moves a tensor that is still in FP32";
        }
    }

    const Model& model_;
    const Model& source_;
    const Recipe& recipe_;
    const TargetRules& target_;
    const Records* records_;
    const FusedGroups& groups_;
    Uses uses_;
    IdVector<TensorId, bool> constant_, shapes_;
    mutable std::optional<Hazards> hazards_;
    std::vector<NodeId> order_;
    IdVector<NodeId, bool> setsSize_;
    IdVector<NodeId, Decision> decisions_;  // until the end of decide(), only group heads are filled in
};

}  // namespace

IdVector<NodeId, Decision> choosePrecisions(const Model& model, const FusedGroups& groups, const Model& source,
                                            const Recipe& recipe, const Records* records) {
    std::vector<Rule> unmatched;
    return PrecisionChooser(model, groups, source, recipe, records).decide(applyRules(source, recipe, unmatched));
}

IdVector<NodeId, Decision> choosePrecisions(const Model& source, const Recipe& recipe, const Records* records) {
    const Model flat = canonicalOf(source);
    IdVector<NodeId, Decision> decisions = choosePrecisions(flat, FusedGroups(flat), source, recipe, records);
    decisions.resize(source.nodes.size());
    return decisions;
}

}  // namespace ql
