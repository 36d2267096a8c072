// The kernels that a runtime makes of a model, their times, and the nodes that they came from.
#pragma once

#include "core/deploy/runtime.h"
#include "core/engine/openvino.h"
#include "core/support/progress.h"

namespace ql {

struct KernelTime {
    std::string op;              // as the runtime names it
    std::string implementation;  // see openvino::Counter; empty in ONNX Runtime
    double milliseconds = 0;     // the median for one run
    NodeId node;                 // that it computes, or was added for; invalid if that is not known

    /// Whether it only changes a type or a layout.
    bool converts() const;
};

/// Whether an operator, ONNX's or a runtime's own, is a convolution or holds a matrix product.
bool multiplies(std::string_view op);

/// Runs a tagged copy of the model, whose functions must be inlined.
std::vector<KernelTime> profileKernels(const Model& model, const std::vector<Tensor>& feed,
                                       const RuntimeChoice& runtime, const Progress& progress = {});

/// From ONNX Runtime's profile of that copy, and the graph that it ran. The first run, which also allocates and packs,
/// is left out. So are the nodes that own subgraphs, since the nodes inside are listed.
std::vector<KernelTime> kernelsInProfile(const Model& model, std::string_view json, const Model& optimised);
/// From OpenVINO's counters after each run. The first run is left out.
std::vector<KernelTime> kernelsInCounters(const Model& model, const std::vector<std::vector<openvino::Counter>>& runs);

/// ONNX Runtime must save the optimised graph of such a model with external weights.
bool isLargeToOptimise(const Model& model);

}  // namespace ql
