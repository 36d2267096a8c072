#include "core/engine/support.h"

#include "core/engine/fallback.h"
#include "core/engine/registry.h"
#include "core/model/inference.h"
#include "core/model/inlining.h"
#include "core/model/schema.h"
#include "core/model/topology.h"
#include "core/model/understanding.h"

namespace ql {
namespace {

/// Attaches ONNX's function body to each understood node that has no native kernel, where ONNX defines one. Returns
/// whether any node received a body.
bool defineMissingOperators(Model& model) {
    bool any = false;
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (node.body.valid() || nativeOperator(model, node) != nullptr || !isUnderstood(node)) continue;
        any = expandFunction(model, id) || any;
    }
    return any;
}

/// Inlines functions until none is left. For each node that came from a function's body, `owners` receives the node
/// that called the function.
void expand(Model& model, IdVector<NodeId, NodeId>& owners) {
    const auto flatten = [&] {
        for (size_t i = owners.size(); i < model.nodes.size(); ++i) owners.add(model[model.nodes.at(i).graph].owner);
        inlineFunctions(model);
        owners.resize(model.nodes.size());
    };
    flatten();
    while (defineMissingOperators(model)) {
        flatten();
        inferTypes(model);
    }
}

}  // namespace

void expandFunctions(Model& model) {
    IdVector<NodeId, NodeId> owners;
    expand(model, owners);
}

IdVector<NodeId, NodeSupport> findSupport(const Model& original) {
    Model model = original;
    IdVector<NodeId, NodeId> owners;
    expand(model, owners);
    IdVector<NodeId, NodeSupport> found(model.nodes.size());
    for (const NodeId id : liveNodes(model)) {
        std::string problem = arityProblem(model[id]);
        if (problem.empty() && nativeOperator(model, model[id]) != nullptr) continue;
        if (problem.empty()) problem = Fallback(model, id).problem();
        const NodeSupport support{problem.empty() ? Support::Fallback : Support::None, problem};
        found[id] = support;
        for (NodeId each = id; !original.nodes.has(each) && owners[each].valid();) {
            each = owners[each];
            if (found[each].support < support.support) found[each] = support;
        }
    }
    found.resize(original.nodes.size());
    return found;
}

}  // namespace ql
