#include "app/commands/model_command.h"

namespace ql::cli {
namespace {

class Evaluate : public ModelCommand {
public:
    Evaluate() : ModelCommand("", false) {
        name = "evaluate";
        help = "Judge the chosen precisions against FP32 by the task's metric, and write nothing";
        sampleFlags.declareTestSet(options);
    }

private:
    void check() const override {
        require(!sampleFlags.files().samples.empty() || !sampleFlags.files().testSamples.empty(),
                "--data is required, or --test-data");
    }

    Report work(Project& project, const Progress& progress) override {
        project.userMetric(progress);  // so that a fault in it shows before the long work
        return reportOf(project.evaluate(project.plan(progress).plan, progress));
    }
};

}  // namespace

std::unique_ptr<Command> evaluateCommand() { return std::make_unique<Evaluate>(); }

}  // namespace ql::cli
