#include "core/quant/emit/objections.h"

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/decide/hazards.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

/// For a runtime without FP32: objects if the node's recorded output overflows FP16. A mask does no harm there, since
/// it becomes an infinity and hides the same positions.
Objection overflowOf(const Plan& plan, const Node& node, const Records* records) {
    const TensorId result = node.output();
    const TensorRecord* record = records != nullptr && result.valid() ? records->find(result) : nullptr;
    if (record == nullptr || plan.toSource.contains(result) || plan.quantizers.contains(result)) return {};
    const double size = record->statistics.magnitude();
    return {size > kFloat16Max && size < kMaskSize ? "its result overflows FP16, which is the only float there" : ""};
}

/// For a runtime without FP32: objects to a node that the graph keeps in FP32 because FP16 may harm it.
Objection lossIn(const Plan& plan, NodeId id, const Hazards& hazards) {
    const Node& node = plan.model[id];
    const auto isMask = [&](TensorId tensor) { return tensor.valid() && !hazards.inInteger(tensor).empty(); };
    const bool isKept =
        plan.decisions.has(id) && plan.decisions[id].computes && plan.decisions[id].precision == Precision::Fp32;
    const bool loses = isKept && !picksElements(node) && !isMask(node.output()) &&
                       std::ranges::none_of(node.inputs, isMask) && !hazards.inHalf(node, DType::Float16).empty();
    return {loses ? "FP16 is the only float there, and the node needs FP32, as the preview gives it" : "", false};
}

}  // namespace

std::vector<Problem> targetProblems(const Plan& plan, const Records* records) {
    const TargetRules& target = plan.recipe.targetRules();
    if (target.objection == nullptr) return {};
    const Model& model = plan.model;
    const IdVector<TensorId, bool> isShape = shapeTensors(model);
    const std::optional<Hazards> hazards = target.hasFloat32 ? std::nullopt : std::optional(Hazards(model, records));
    std::vector<Problem> problems;
    std::map<std::pair<std::string, std::string>, size_t> byCause;
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        const bool isFolded = target.needsFixedShapes && node.output().valid() && isShape[node.output()];
        if (isFolded || node.body.valid() || node.isMalformed) continue;
        Objection objection = target.objection(model, node);
        if (objection.reason.empty() && hazards) objection = overflowOf(plan, node, records);
        if (objection.reason.empty() && hazards) objection = lossIn(plan, id, *hazards);
        if (objection.reason.empty()) continue;
        const auto [entry, isNew] = byCause.try_emplace({node.op, objection.reason}, problems.size());
        if (isNew)
            problems.push_back(
                {objection.isCertain ? "target-refusal" : "target-doubt", {}, objection.reason, objection.isCertain});
        problems[entry->second].nodes.push_back(model.originOf(id));
    }
    for (Problem& problem : problems) {
        const int64_t others = std::ssize(problem.nodes) - 1;
        problem.sentence = formatted("{}{}{}{}: {}.", target.title, problem.isFatal ? " cannot run " : " may fail on ",
                                     describeNode(*plan.source, problem.nodes[0]),
                                     others > 0 ? formatted(" and {} more like it", others) : "", problem.sentence);
    }
    return problems;
}

}  // namespace ql
