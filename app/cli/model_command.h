#pragma once

#include "app/cli/command.h"
#include "core/precision/lower.h"
#include "core/samples/samples.h"

namespace ql::cli {

/// A command that takes a model, samples and precisions, and writes one output.
class ModelCommand : public Command {
public:
    Report run(const Progress& progress) final;

protected:
    ModelCommand(const std::string& outputHelp, bool needsData);

    struct Job {
        Lowered lowered;
        const Samples* samples;  // null without --data
        const Engine& engine;
        Path output;
    };

    /// Adds its own findings to the report.
    virtual void work(const Job& job, const Progress& progress, Report& report) = 0;

    bool asksForPrecision() const { return !precision_.empty() || !settings_.empty() || !recipe_.empty(); }
    virtual void check() const {}

private:
    Recipe readRecipe() const;
    SampleOptions sampleOptions() const;
    Engine makeEngine(const Progress& progress) const;
    Lowered lowerModel(const ModelPtr& model, const Recipe& recipe, const Samples* samples, const Engine& engine,
                       const Progress& progress) const;

    std::string model_, output_, data_, precision_, recipe_, method_, ranges_, target_, weightBits_;
    std::string device_ = "cpu";
    std::vector<std::string> settings_, dims_;
    int64_t samples_ = INT64_MAX, batch_ = 1, threads_ = INT64_MIN;
    double percentile_ = -HUGE_VAL;
    bool perTensor_ = false, symmetric_ = false, noFallback_ = false, allowsTf32_ = false;
};

/// Adds the median to the JSON, and returns words for it.
std::string reportMedian(std::vector<double> milliseconds, Report& report);

/// Refuses anything but digits. `what` names the option.
int64_t parseCount(std::string_view digits, std::string_view what);

}  // namespace ql::cli
