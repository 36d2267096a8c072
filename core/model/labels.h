#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns a unique label for each node. The label is the node's name if that is unique, `name@output` if the name is
/// repeated, and `Op@output` if there is no name. Recipes, messages and captures identify nodes by these labels.
IdVector<NodeId, std::string> nodeLabels(const Model& model);

/// Returns the name of the attribute that holds the subgraph, such as `then_branch`, or `function` for a function body.
std::string bodyName(const Model& model, GraphId graph);

/// Returns a label for each subgraph, made of its owner's label and the attribute that holds it: `If_3.then_branch`.
/// The main graph's label is empty.
IdVector<GraphId, std::string> scopeLabels(const Model& model);

/// Returns a label for each tensor. In the main graph the label is the tensor's name. Sibling subgraphs can reuse
/// names, so there the name follows the subgraph's label and a colon.
IdVector<TensorId, std::string> tensorLabels(const Model& model);

/// Returns a domain's name for display. Files write the default domain, ai.onnx, as an empty string.
inline std::string domainName(const std::string& domain) { return domain.empty() ? "ai.onnx" : domain; }

/// Describes a node for a message, such as `Conv node 'stem'`.
std::string describeNode(const Model& model, NodeId id);

std::vector<std::string> namesOf(const Model& model, const std::vector<TensorId>& tensors);

}  // namespace ql
