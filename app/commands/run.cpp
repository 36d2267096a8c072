

#include "app/commands/model_command.h"

namespace ql::cli {
namespace {

class Run : public ModelCommand {
public:
    Run() : ModelCommand("The folder for the results: 0000.npz, …, one for each feed, by output name", true) {
        name = "run";
        help = "Run the model on samples, and save its outputs";
        options.push_back({"--profile", &profile_, "Give each node's time, and the kernel that ran it"});
    }

private:
    bool onlyRuns(const Recipe& recipe) const override { return !recipe.quantizesAnything(); }

    Report work(Project& project, const Progress& progress) override {
        return reportOf(project.writeOutputs(output, profile_, progress));
    }

    bool profile_ = false;
};

}  // namespace

std::unique_ptr<Command> runCommand() { return std::make_unique<Run>(); }

}  // namespace ql::cli
