// Profiles a model in a runtime: which kernels run, how long each takes, and which node each came from.
#pragma once

#include "core/deploy/runtime.h"
#include "core/engine/openvino.h"
#include "core/support/progress.h"

namespace ql {

struct KernelTime {
    std::string op;              // the runtime's name for the operator
    std::string implementation;  // see openvino::Counter; empty in ONNX Runtime
    double milliseconds = 0;     // the median for one run
    NodeId node;                 // the node that the kernel computes or was added for; invalid if unknown

    /// Whether the kernel only converts a type or a layout.
    bool converts() const;
};

/// Whether an operator is a convolution or contains a matrix product. `op` may be an ONNX name or a runtime's own.
bool multiplies(std::string_view op);

/// Profiles the model by running a tagged copy of it (see tagged_model.h) several times on `feed`. The model's
/// functions must already be inlined.
std::vector<KernelTime> profileKernels(const Model& model, const std::vector<Tensor>& feed,
                                       const RuntimeChoice& runtime, const Progress& progress = {});

/// Reads kernel times from `json`, ONNX Runtime's profile of the tagged copy. `optimised` is the graph that ONNX
/// Runtime ran. The first run is left out, because it also allocates memory and packs weights. If, Loop and Scan nodes
/// are left out, because the nodes inside them are listed.
std::vector<KernelTime> kernelsInProfile(const Model& model, std::string_view json, const Model& optimised);
/// Computes kernel times from OpenVINO's counters, as read after each run. The first run is left out.
std::vector<KernelTime> kernelsInCounters(const Model& model, const std::vector<std::vector<openvino::Counter>>& runs);

/// Whether the model is so large that ONNX Runtime must save its optimised graph with external weights.
bool isLargeToOptimise(const Model& model);

}  // namespace ql
