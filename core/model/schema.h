// Queries on the operator schemas of libonnx.
#pragma once

#include "core/model/model.h"

namespace ql {

/// The first opset that defines LayerNormalization. ONNX Runtime's optimiser writes the operator into older opsets too.
constexpr int kFirstWithLayerNorm = 17;

/// Returns the newest opset of the domain that libonnx defines, or 0 if libonnx does not know the domain.
int newestDefinedOpset(const std::string& domain);

/// Whether libonnx defines the node's operator, and no later ONNX release has changed it within the node's opset.
bool hasCurrentDefinition(const Node& node);
bool definesAttribute(const Node& node, const std::string& attribute);

/// Whether the model uses a later ONNX release than libonnx, whose checker would then refuse a valid file.
bool isNewerThanChecker(const Model& model);

/// Returns the lowest IR version that supports this opset of the default domain.
int64_t irVersionFor(int opset);

/// Returns the since_version of the node's operator at the node's opset, or 0 if libonnx does not know the operator.
int definedSince(const Node& node);

/// Returns a phrase that says why the node's inputs or outputs do not fit its schema: their number is wrong, or a
/// required one is missing. Returns an empty string if they fit, or if there is no schema.
std::string arityProblem(const Node& node);

/// These return the schema's name for an input or output, such as `W`. Without a schema they return a name such as
/// `input 1`.
std::string inputName(const Node& node, size_t input);
std::string outputName(const Node& node, size_t output);

/// Marks the inputs and outputs that have the type in which a node computes, which is the type variable of its first
/// float32 input.
struct TypedSlots {
    std::vector<bool> inputs, outputs;
};

/// Returns the inputs and outputs that must change to `type` for the node to compute in that type. Returns nullopt if
/// the operator, as `opset` defines it, cannot compute in `type`.
std::optional<TypedSlots> slotsComputingIn(const Model& model, const Node& node, int opset, DType type);

/// Whether ONNX defines the node's operator by a function of other operators.
bool hasFunctionDefinition(const Node& node);

/// Gives the node its operator's function definition as a body. Returns false if there is no such function, or if the
/// function cannot be built, as when it depends on input types that are unknown.
bool expandFunction(Model& model, NodeId id);

struct OperatorInfo {
    std::string domain, name;
    int since;
    bool hasFunction;
};

/// Lists the newest definition of every operator, sorted by domain and name.
std::vector<OperatorInfo> allOperators();

}  // namespace ql
