// Options that several commands share. Each group declares itself, and reads what the user gave.
#pragma once

#include "app/cli/sample_flags.h"
#include "core/project/own_files.h"
#include "core/project/project.h"

namespace ql::cli {

class EngineFlags {
public:
    void declare(std::vector<Option>& options);
    Engine open(const Progress& progress) const { return openOn(device, progress); }
    Engine openOn(const std::string& name, const Progress& progress) const;

    std::string device = "cpu";

private:
    int64_t threads_ = INT64_MIN;
    bool noFallback_ = false, allowsTf32_ = false;
};

class RecipeFlags {
public:
    void declare(std::vector<Option>& options);
    bool asksForPrecision() const { return !precision.empty() || !settings_.empty() || !file.empty(); }
    bool choosesMethod() const { return !method_.empty() || percentile_ != -HUGE_VAL; }
    Recipe read() const { return over(file.empty() ? Recipe() : loadRecipe(file)); }
    Recipe over(Recipe recipe) const;
    /// Tells the project which files and typed rules its recipe came from.
    void describeTo(Project& project) const;

    std::string precision, recovery;
    Path file, ranges;

private:
    std::string method_, target_, weightBits_, rounding_, stripPrefix_, block_, blockInput_;
    std::vector<std::string> settings_;
    double percentile_ = -HUGE_VAL;
    bool perTensor_ = false, symmetric_ = false;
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
