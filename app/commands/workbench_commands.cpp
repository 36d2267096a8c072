// The commands that start, change and save a workbench's own recipe.
#include "app/commands/model_command.h"

namespace ql::cli {
namespace {

class Open : public ModelCommand {
public:
    Open() : ModelCommand("", false) {
        name = "open";
        help = "Load the model, and open its samples";
        sampleFlags.declareTestSet(options);
    }

private:
    bool onlyRuns(const Recipe& /*recipe*/) const override { return true; }
    void leave(const Recipe& recipe, Workbench& bench) const override {
        if (recipeFlags.asksForPrecision()) bench.recipe = bench.chosen = recipe;
    }
    Report work(Project& /*project*/, const Progress& /*progress*/) override { return {}; }
};

class Quantize : public ModelCommand {
public:
    Quantize() : ModelCommand("", false) {
        name = "quantize";
        help = "Choose the precisions, in place of any earlier choice, and calibrate for them";
    }

private:
    std::optional<Recipe> startOn(const Workbench& bench) const override {
        if (!bench.recipe) return std::nullopt;
        const Recipe earlier = sampleFlags.forChosenPart(*bench.recipe);
        Recipe start = Recipe().withFilesOf(earlier);
        if (sampleFlags.namesPart()) {
            start.otherPart = earlier.otherPart;
        } else {
            start.data.part = Part::Decoder;
        }
        return start;
    }
    void check() const override {
        require(recipeFlags.has("--precision") || recipeFlags.has("--set") || !recipeFlags.file.empty(),
                "say what to quantize with --precision, --set or --recipe");
    }
    void leave(const Recipe& recipe, Workbench& bench) const override { bench.recipe = bench.chosen = recipe; }
    Report work(Project& project, const Progress& progress) override { return reportOf(project.plan(progress)); }
};

class Save : public ModelCommand {
public:
    Save() : ModelCommand("The recipe to write", false) {
        name = "save";
        help = "Write the recipe";
        outputFlags.declare(options);
        sampleFlags.declareTestSet(options);
    }

private:
    Report work(Project& project, const Progress& /*progress*/) override {
        outputFlags.refuseReplacing(output, OutputKind::Recipe);
        project.saveRecipe(output);
        return {line(formatted("Wrote {}", output))};
    }
};

class Show : public ModelCommand {
public:
    Show() : ModelCommand("An empty folder", false) {
        name = "show";
        help = "Write what the window needs to open this project";
        sampleFlags.declareTestSet(options);
    }

private:
    Report work(Project& project, const Progress& progress) override {
        project.writeStandalone(output, progress);
        return {};
    }
};

}  // namespace

std::vector<std::unique_ptr<Command>> workbenchCommands() {
    std::vector<std::unique_ptr<Command>> commands;
    commands.push_back(std::make_unique<Open>());
    commands.push_back(std::make_unique<Quantize>());
    commands.push_back(std::make_unique<Save>());
    commands.push_back(std::make_unique<Show>());
    return commands;
}

}  // namespace ql::cli
