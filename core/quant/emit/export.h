#pragma once

#include "core/quant/plan/plan.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// The prefix of the metadata keys that Quantlens writes. They identify a Quantlens export even if it has no added Q,
/// DQ or Cast nodes.
constexpr std::string_view kMarkPrefix = "quantlens.";

/// Adds a metadata entry under kMarkPrefix + `key`, unless the model already has that key.
void mark(Model& model, std::string_view key, const std::string& value);

struct ExportFile {
    Path path;
    std::string dataName;  // of the external data beside it; if empty, only a model that needs such data gets any
};

/// Tests the written file before it is moved to its final path. It throws to cancel the export.
using FileTrial = std::function<void(const Path& file, uint64_t bytes)>;

/// Writes the plan's graph to a temporary file, checks that with ONNX's checker and `tryFile`, and only then moves it
/// to its place. Returns the size in bytes. If the target needs fixed shapes, the dimensions that the recipe leaves
/// open come from `samples`, which may be null.
uint64_t exportModel(const Plan& plan, const ExportFile& file, const Samples* samples, const Progress& progress,
                     const FileTrial& tryFile);

/// Refuses an output that would replace the model's own file or its external data.
void refuseOverwritingModel(const Path& output, const Model& model);

}  // namespace ql
