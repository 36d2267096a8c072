#pragma once

#include "core/engine/call.h"
#include "core/engine/ort.h"
#include "core/support/isolation.h"

namespace ql {

/// Runs a node that has no native kernel in ONNX Runtime, as a model of that single node.
class Fallback {
public:
    Fallback(const Model& model, NodeId id) : model_(model), id_(id) {}

    /// Returns why ONNX Runtime cannot run the node, or an empty string if no obstacle is known before the inputs are.
    /// If Quantlens does not understand some part of the node, the message starts with that. Pass false for `isAllowed`
    /// if falling back to ONNX Runtime is disabled.
    std::string problem(bool isAllowed = true);

    void run(Call& call);

private:
    std::string whyOnnxRuntimeRefuses();
    void open(const std::vector<DType>& types);

    const Model& model_;
    NodeId id_;
    std::vector<DType> types_;  // the input types that `session_` was created for
    std::optional<ort::Session> session_;
};

/// A task for the helper process that loads a serialized model in ONNX Runtime. It returns the error message, or an
/// empty string on success.
extern const IsolatedTask kLoadInOnnxRuntime;

}  // namespace ql
