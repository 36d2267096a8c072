// Recognises the files that Quantlens wrote, which a front may replace without asking.
#pragma once

#include "core/model/model.h"
#include "core/support/files.h"

namespace ql {

enum class OutputKind : uint8_t { Capture, Recipe, Ranges, CalibrationCache, Report };

/// Refuses a file at `path` unless it is empty, or one of this kind that Quantlens wrote.
void refuseReplacing(const Path& path, OutputKind kind);

/// Refuses a file or a folder at `path` unless it is empty, an export, or a copy of the source's weights.
void refuseReplacingWithExport(const Path& path, const Model& source);

}  // namespace ql
