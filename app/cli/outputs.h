// What a command may replace: its own earlier output, and with --overwrite anything but its inputs.
#pragma once

#include "app/cli/command.h"
#include "core/model/model.h"
#include "core/quant/recipe/recipe.h"
#include "core/support/files.h"

namespace ql::cli {

enum class OutputKind : uint8_t { Capture, Recipe, Ranges, CalibrationCache, Report };

class OutputFlags {
public:
    void declare(std::vector<Option>& options);

    /// Refuses a file at `path` unless it is empty, or one of this kind that Quantlens wrote.
    void refuseReplacing(const Path& path, OutputKind kind) const;
    /// Refuses a file at `path` unless it is empty, an export, or a copy of the source's weights.
    void refuseReplacingWithExport(const Path& path, const Model& source) const;

private:
    void refuseUnless(const Path& path, std::string_view kind, const std::function<bool()>& isOwn) const;

    bool overwrites_ = false;
};

}  // namespace ql::cli
