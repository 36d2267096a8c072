

#include "app/commands/model_command.h"

namespace ql::cli {
namespace {

class Generate : public ModelCommand {
public:
    Generate() : ModelCommand("", false) {
        name = "generate";
        help = "Continue a prompt greedily, with the model as it is and with the chosen precisions";
        options.insert(
            options.end(),
            {{"--prompt", &settings_.prompt, "The text to continue", true},
             {"--chat", &settings_.isChat, "Give the prompt as a user's message, through the model's chat template"},
             {"--tokens", &settings_.tokens, "The most tokens to add (default 32)"},
             {"--runtime", &runtime_, "What runs the models: quantlens (default) or onnxruntime"}});
    }

private:
    bool usesOrt() const {
        return parseChoice<int>(runtime_, std::array<std::string_view, 2>{"quantlens", "onnxruntime"}, "runtime") == 1;
    }
    void check() const override { usesOrt(); }

    Report work(Project& project, const Progress& progress) override {
        Report report = reportOf(project.generate(settings_, usesOrt(), {}, progress));
        report.json["runtime"] = runtime_;
        return report;
    }

    GenerateOptions settings_;
    std::string runtime_ = "quantlens";
};

}  // namespace

std::unique_ptr<Command> generateCommand() { return std::make_unique<Generate>(); }

}  // namespace ql::cli
