#pragma once

#include "core/engine/call.h"
#include "core/engine/ort.h"
#include "core/support/isolation.h"

namespace ql {

/// One node that ONNX Runtime computes.
class Fallback {
public:
    Fallback(const Model& model, NodeId id) : model_(model), id_(id) {}

    /// Why ONNX Runtime cannot run the node, as far as that is known before its inputs are; empty if it may.
    /// The sentence starts with what Quantlens does not understand of the node, if anything.
    std::string problem(bool isAllowed = true);

    void run(Call& call);

private:
    std::string whyOnnxRuntimeRefuses();
    void open(const std::vector<DType>& types);

    const Model& model_;
    NodeId id_;
    std::vector<DType> types_;  // of the inputs that the session was made for
    std::optional<ort::Session> session_;
};

extern const IsolatedTask kLoadInOnnxRuntime;

}  // namespace ql
