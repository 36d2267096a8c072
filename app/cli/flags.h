// Options that several commands share. Each group declares itself, and reads what the user gave.
#pragma once

#include "app/cli/sample_flags.h"
#include "core/planner/planner.h"
#include "core/quant/pipeline.h"
#include "core/samples/samples.h"
#include "core/support/numbers.h"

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
    /// A typed rule that matches no node is an error, and one from a file a warning.
    void checkRules(const Model& model, const Recipe& recipe, const Progress& progress) const;
    /// Of each --set without which the plan, which must be of these options, would be the same.
    void warnOfIdleRules(const Plan& plan, Planner& planner, const Progress& progress) const;
    /// From --ranges, or from a run on the samples that records what `recipe` needs. Null if it needs nothing, or if
    /// there are neither.
    std::shared_ptr<const Records> records(const ModelPtr& model, const Recipe& recipe, const Samples* samples,
                                           const Engine& engine, const Progress& progress,
                                           bool ofEveryTensor = false) const;

    std::string precision, recovery, file, ranges;

private:
    std::string method_, target_, weightBits_, rounding_, stripPrefix_, block_, blockInput_;
    std::vector<std::string> settings_;
    double percentile_ = -HUGE_VAL;
    bool perTensor_ = false, symmetric_ = false;
};

}  // namespace ql::cli
