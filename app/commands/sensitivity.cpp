

#include "app/commands/model_command.h"

namespace ql::cli {
namespace {

class RankSensitivity : public ModelCommand {
public:
    RankSensitivity() : ModelCommand("", true) {
        name = "sensitivity";
        help = "Quantize each node alone, and rank them by the error in the outputs, or by your own metric";
        sampleFlags.declareMetric(options);
        options.push_back(
            {"--estimate", &estimates_, "Estimate every layer from one backward pass, in place of a run for each"});
    }

private:
    void check() const override {
        require(recipeFlags.read().base != Precision::Fp32, "give a --precision below fp32");
    }

    Report work(Project& project, const Progress& progress) override {
        return reportOf(project.sensitivity(project.recipe.base, estimates_,
                                            estimates_ ? Ranking::ByEstimate : Ranking::ByMeasurement, {}, progress),
                        project);
    }

    bool estimates_ = false;
};

}  // namespace

std::unique_ptr<Command> sensitivityCommand() { return std::make_unique<RankSensitivity>(); }

}  // namespace ql::cli
