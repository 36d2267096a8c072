// What ONNX's operator definitions say, from libonnx.
#pragma once

#include "core/model/model.h"

namespace ql {

/// ONNX Runtime's optimiser writes LayerNormalization into older opsets too.
constexpr int kFirstWithLayerNorm = 17;

/// The newest opset of the domain that libonnx defines; 0 for a domain that it lacks.
int newestDefinedOpset(const std::string& domain);

/// Whether libonnx defines the node's operator, and no later ONNX release has changed it within the node's opset.
bool hasCurrentDefinition(const Node& node);
bool definesAttribute(const Node& node, const std::string& attribute);

/// Whether the model uses a later ONNX release than libonnx, whose checker would then refuse a valid file.
bool isNewerThanChecker(const Model& model);

/// The least IR version that has this opset of ONNX's own domain.
int64_t irVersionFor(int opset);

/// The opset in which the node's operator last changed; 0 if libonnx does not know it.
int definedSince(const Node& node);

/// Why the node does not fit its operator's definition; empty if it does, or if there is no definition.
std::string arityProblem(const Node& node);

/// As the definition calls it, such as `W`; the number where there is no definition.
std::string inputName(const Node& node, size_t input);
std::string outputName(const Node& node, size_t output);

/// The inputs and outputs that share the type in which a node computes: that of its first float32 input.
struct TypedSlots {
    std::vector<bool> inputs, outputs;
};

/// Nothing if the operator, as `opset` defines it, cannot compute in `type`.
std::optional<TypedSlots> slotsComputingIn(const Model& model, const Node& node, int opset, DType type);

/// Whether ONNX defines the node's operator by a function of other operators.
bool hasFunctionDefinition(const Node& node);

/// Gives the node that function as its body. False if the function depends on types that are not known.
bool expandFunction(Model& model, NodeId id);

struct OperatorInfo {
    std::string domain, name;
    int since;
    bool hasFunction;
};

/// The newest definition of every operator, by domain and name.
std::vector<OperatorInfo> allOperators();

}  // namespace ql
