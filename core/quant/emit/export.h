#pragma once

#include "core/quant/pipeline.h"

namespace ql {

/// In the metadata of an export with ONNX Runtime's operators for blocks, which nothing else tells from another tool's.
constexpr std::string_view kBlockKey = "quantlens.block";

/// Writes the quantized graph, has ONNX's checker read it, and only then moves it into place. Returns its bytes.
/// A target that needs fixed shapes gets those that the recipe leaves open from `samples`.
uint64_t exportModel(const Plan& plan, const Path& path, const Samples* samples, const Progress& progress = {});

/// Refuses an output that would replace the model's own file or its external data.
void refuseOverwritingModel(const Path& output, const Model& model);

}  // namespace ql
