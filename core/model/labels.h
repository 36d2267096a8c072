#pragma once

#include "core/model/model.h"

namespace ql {

/// A name for each node that no other has: its own where that is so, else `name@output`, or `Op@output` without a
/// name. Recipes, messages and captures know nodes by these.
IdVector<NodeId, std::string> nodeLabels(const Model& model);

/// The attribute that holds a subgraph, such as `then_branch`; or `function`.
std::string bodyName(const Model& model, GraphId graph);

/// For each subgraph, its owner's label and the attribute that holds it: `If_3.then_branch`. Empty for the main graph.
IdVector<GraphId, std::string> scopeLabels(const Model& model);

/// Each tensor's name, after its scope's label and a colon if it is in a subgraph, where siblings reuse names.
IdVector<TensorId, std::string> tensorLabels(const Model& model);

/// ONNX's own domain is empty in a file.
inline std::string domainName(const std::string& domain) { return domain.empty() ? "ai.onnx" : domain; }

/// `Conv node 'stem'`, for messages.
std::string describeNode(const Model& model, NodeId id);

std::vector<std::string> namesOf(const Model& model, const std::vector<TensorId>& tensors);

}  // namespace ql
