#include "core/quant/decide/hazards.h"

#include <ranges>

#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

constexpr double kFloat16LeastNormal = 6.1e-5;
constexpr double kBFloat16Max = 3.38e38;

/// Whether an input that rounds to zero makes the result infinite.
bool dividesBy(const Node& node, size_t input) {
    return node.is("Div") ? input == 1 : hasTrait(node, OpTrait::Singular);
}

/// Whether the tensor comes, within a few nodes, from a Conv or MatMul with learned weights. Other angles usually come
/// from token positions, and grow with the text beyond what short samples show.
bool followsLayer(const Model& model, TensorId id) {
    constexpr int kLongest = 8;
    for (int step = 0; step < kLongest && id.valid() && model[id].producer.valid(); ++step) {
        const Node& producer = model[model[id].producer];
        if (isConvOrMatMul(producer))
            return model.weightOf(producer.input(1)) != nullptr &&
                   model.weightOf(producer.input(1))->shape().front() > 1;
        id = producer.input(model.weightOf(producer.input(0)) != nullptr ? 1 : 0);
    }
    return false;
}

}  // namespace

Hazards::Hazards(const Model& model, const Records* records, bool isMeasured)
    : model_(model),
      records_(records),
      isMeasured_(isMeasured),
      inferred_(model.values.size()),
      uses_(model.values.size()) {
    const Uses uses(model);
    for (const TensorId id : model.values.ids()) {
        const Weight* weight = model.weightOf(id);
        const auto isWeighted = [&](NodeId reader) {
            return isConvOrMatMul(model[reader]) && model[reader].input(2) != id;
        };
        // The weights of a Conv or MatMul are no hazard, because they are clamped to the type's range.
        if (weight == nullptr || weight->type() != DType::Float32 || std::ranges::all_of(uses.readers[id], isWeighted))
            continue;
        inferred_[id] = {.greatest = weight->extent().greatest, .isInfinite = !weight->extent().isFinite};
    }
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (!node.output().valid() || node.inputs.empty()) continue;
        Extent& extent = inferred_[node.output()];
        if (const auto* filler = node.is("ConstantOfShape") ? node.get<WeightPtr>("value") : nullptr;
            filler != nullptr && isFloat((*filler)->type()))
            extent.greatest = cpu::summarize((*filler)->value()).magnitude();
        extent.isWhole = node.isAny({"Ceil", "Floor", "Round"});
        if (!picksElements(node) && !hasTrait(node, OpTrait::KeepsMasks)) continue;
        extent.isWhole = node.is("Cast") && isInteger(model.typeOf(node.input(0)));
        for (const TensorId input : node.inputs) {
            if (!input.valid()) continue;
            if (inferred_[input].greatest > kFloat16Max)
                extent.greatest = std::max(extent.greatest, inferred_[input].greatest);
            extent.isInfinite = extent.isInfinite || inferred_[input].isInfinite;
            extent.isWhole = extent.isWhole || (picksElements(node) && inferred_[input].isWhole);
        }
    }
    findUses();
}

Hazards::Use Hazards::useBy(const Node& node, size_t input) const {
    constexpr double kSeveralTurns = 16;
    if (node.is("Log")) return Use::Logarithm;
    if (node.is("Range")) return Use::Position;
    if (hasTrait(node, OpTrait::Periodic) && !(isMeasured_ && followsLayer(model_, node.input(0))))
        return seen(node.input(0)) == nullptr || records_->isRandom || seen(node.input(0))->magnitude() > kSeveralTurns
                   ? Use::Position
                   : Use::Plain;
    const DType result = model_.typeOf(node.output());
    if (node.is("Cast") && isInteger(result) && !isByte(result)) return Use::Position;
    return input > 0 && hasTrait(node, OpTrait::ReadsPositions) ? Use::Position : Use::Plain;
}

/// Fills in `uses_`. Each use propagates upstream through plain arithmetic and data movement, up to the node that
/// computes the values.
void Hazards::findUses() {
    const std::vector<NodeId> nodes = liveNodes(model_);
    for (const NodeId id : std::views::reverse(nodes)) {
        const Node& node = model_[id];
        const bool passes = picksElements(node) || hasTrait(node, OpTrait::KeepsPositions);
        const Use inherited = passes && node.output().valid() ? uses_[node.output()] : Use::Plain;
        for (size_t i = 0; i < node.inputs.size(); ++i)
            if (model_.typeOf(node.inputs[i]) == DType::Float32 && !model_[node.inputs[i]].weight)
                uses_[node.inputs[i]] = std::max({uses_[node.inputs[i]], inherited, useBy(node, i)});
    }
}

std::string Hazards::forReaders(TensorId tensor, bool keepsSmallValues) const {
    if (uses_[tensor] == Use::Position)
        return formatted("'{}' becomes an index, a coordinate or an angle, which rounding would move",
                         model_[tensor].name);
    if (uses_[tensor] == Use::Logarithm && !keepsSmallValues)
        return formatted("'{}' goes into a logarithm, which needs its smallest values", model_[tensor].name);
    return "";
}

const Statistics* Hazards::seen(TensorId tensor) const {
    const TensorRecord* record = records_ != nullptr ? records_->find(tensor) : nullptr;
    return record != nullptr && record->isReached() ? &record->statistics : nullptr;
}

Hazards::Extent Hazards::extentOf(TensorId tensor) const {
    Extent extent = inferred_[tensor];
    const Statistics* statistics = seen(tensor);
    if (statistics == nullptr) return extent;
    // Samples without padding never show a mask, so a mask that the constants imply still counts. Random inputs can
    // reveal a hazard, but never rule one out.
    extent.greatest =
        std::max(extent.greatest >= kMaskSize || records_->isRandom ? extent.greatest : 0, statistics->magnitude());
    extent.isInfinite = extent.isInfinite || statistics->infs + statistics->nans > 0;
    for (const Bin& bin : statistics->bins) extent.least = std::min(extent.least, std::abs(bin.centre()));
    return extent;
}

std::string Hazards::inHalf(const Node& node, DType type) const {
    const bool isFloat16 = type == DType::Float16;
    if (node.is("CumSum") && inferred_[node.input(0)].isWhole)
        return formatted("it counts, and a longer input takes the count past what {} holds exactly", type);
    for (const std::vector<TensorId>* tensors : {&node.inputs, &node.outputs}) {
        for (size_t i = 0; i < tensors->size(); ++i) {
            const TensorId id = (*tensors)[i];
            if (model_.typeOf(id) != DType::Float32) continue;
            if (std::string hazard = forReaders(id, !isFloat16); !hazard.empty()) return hazard;
            const Extent extent = extentOf(id);
            const auto about = [&](const std::string& why) { return formatted("'{}' {}", model_[id].name, why); };
            // Real inputs may exceed the samples, so a recorded activation needs headroom to double.
            if (extent.greatest > (isFloat16 ? kFloat16Max / (seen(id) != nullptr ? 2 : 1) : kBFloat16Max))
                return about(formatted("reaches {:g}, too near or past the largest {}", extent.greatest, type));
            if (extent.isWhole && extent.greatest > (isFloat16 ? 2048 : 256))
                return about(formatted("holds integers that {} would round", type));
            const double small = tensors == &node.inputs && dividesBy(node, i) ? std::min(extent.least, extent.greatest)
                                                                               : extent.greatest;
            if (isFloat16 && small > 0 && small < kFloat16LeastNormal)
                return about(formatted("is as small as {:g}, which float16 loses", small));
        }
    }
    return "";
}

std::string Hazards::inInteger(TensorId tensor) const {
    const Extent extent = extentOf(tensor);
    if (extent.isInfinite)
        return formatted("'{}' holds infinities or NaN, which no integer range covers", model_[tensor].name);
    if (extent.greatest >= kMaskSize)
        return formatted("'{}' reaches {:g}, as a mask does, which would take the whole range", model_[tensor].name,
                         extent.greatest);
    return "";
}

}  // namespace ql
