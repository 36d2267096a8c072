#pragma once

#include "core/quant/plan/plan.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// It starts the keys of Quantlens's own metadata, by which an export without added conversions is told from another
/// tool's file.
constexpr std::string_view kMarkPrefix = "quantlens.";

/// Adds the entry to the metadata, once.
void mark(Model& model, std::string_view key, const std::string& value);

/// Sees the written file before it takes its place, and throws to prevent that.
using FileTrial = std::function<void(const Path& file, uint64_t bytes)>;

/// Writes the quantized graph, has ONNX's checker and `tryFile` read it, and only then moves it into place. Returns its
/// bytes. A target that needs fixed shapes gets those that the recipe leaves open from `samples`.
uint64_t exportModel(const Plan& plan, const Path& path, const Samples* samples, const Progress& progress,
                     const FileTrial& tryFile);

/// Refuses an output that would replace the model's own file or its external data.
void refuseOverwritingModel(const Path& output, const Model& model);

}  // namespace ql
