#include "core/task/tabular.h"

#include <cmath>

#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/model/zip_map.h"

namespace ql {
namespace {

bool handlesNan(const Node& node) {
    if (node.op == "Imputer") return std::isnan(node.real("replaced_value_float", 0));
    return node.is("IsNaN") ||
           (node.op.starts_with("TreeEnsemble") && node.find("nodes_missing_value_tracks_true") != nullptr);
}

/// Whether the node only picks, joins or rescales columns, so that a NaN comes out of it as a NaN in one column.
bool passesColumnsOn(const Node& node) {
    return picksElements(node) || node.isAny({"Cast", "Concat", "Identity"}) || node.op == "ArrayFeatureExtractor" ||
           node.op == "Scaler";
}

}  // namespace

bool takesMissingValues(const Model& model, TensorId input) {
    if (!isFloat(model.typeOf(input)) || std::ranges::none_of(model.nodes, handlesNan)) return false;
    std::set<TensorId> columns{input};
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (std::ranges::none_of(node.inputs, [&](TensorId each) { return columns.contains(each); })) continue;
        if (handlesNan(node)) return true;
        if (passesColumnsOn(node)) columns.insert(node.outputs.begin(), node.outputs.end());
        columns.erase(TensorId());
    }
    return false;
}

std::vector<std::string> zipMapClassesOf(const Model& model) {
    for (const TensorId output : model.outputs())
        if (std::vector<std::string> keys = zipMapKeysOf(model, output); !keys.empty()) return keys;
    return {};
}

}  // namespace ql
