// Options that several commands share. Each group declares itself, and reads what the user gave.
#pragma once

#include "app/commands/field_flags.h"
#include "app/commands/sample_flags.h"
#include "core/project/own_files.h"
#include "core/project/project.h"

namespace ql::cli {

class EngineFlags {
public:
    void declare(std::vector<Option>& options);
    Engine open(Workbench& bench, const Progress& progress) const;
    Engine openOn(const std::string& name, const Progress& progress) const;

    std::string device = "cpu";

private:
    int64_t threads_ = INT64_MIN;
    bool noFallback_ = false, allowsTf32_ = false;
};

class RecipeFlags {
public:
    void declare(std::vector<Option>& options);

    bool has(std::string_view option) const { return fields_.has(option); }
    bool asksForPrecision() const { return has("--precision") || has("--set") || hasRecipe(); }
    bool hasRecipe() const { return !file.empty() || start; }
    /// Returns the recipe that the options go on top of.
    Recipe base() const { return file.empty() ? start.value_or(Recipe()) : loadRecipe(file); }
    Recipe read() const { return over(base()); }
    Recipe over(Recipe recipe) const;
    /// Tells the project which files and typed rules its recipe came from.
    void describeTo(Project& project) const;

    Path file, ranges;
    std::optional<Recipe> start;  // stands in for the file, if none is given

private:
    FieldFlags fields_;
};

/// Without --overwrite, a command replaces only its own earlier output.
class OutputFlags {
public:
    void declare(std::vector<Option>& options);

    void refuseReplacing(const Path& path, OutputKind kind) const {
        if (!overwrites) ql::refuseReplacing(path, kind);
    }

    bool overwrites = false;
};

}  // namespace ql::cli
