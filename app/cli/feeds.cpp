
#include "app/cli/feed_folder.h"
#include "app/cli/sample_flags.h"
#include "app/cli/terminal.h"
#include "core/model/onnx_file.h"

namespace ql::cli {
namespace {

class WriteFeeds : public Command {
public:
    WriteFeeds() {
        name = "feeds";
        help = "Write the samples as the model gets them, for checking and for other tools";
        options = {{"MODEL", &model_, "The ONNX model", true},
                   {"-o,--output", &output_, "The folder: 0000.npz, …, one for each feed, by input name", true},
                   {"--recipe", &recipe_, "Read the samples as this recipe says"}};
        samples_.declare(options, true);
    }

    Report run(const Progress& progress) override {
        Recipe recipe = recipe_.empty() ? Recipe() : loadRecipe(recipe_);
        const ModelPtr model = loadModel(model_, progress);
        samples_.applyTo(recipe, model->path, progress);
        const Samples samples = samples_.open(model, recipe, progress, true);
        samples.refuseOverwritingWith(output_);
        concerning(output_, [&] { StagedOutput{output_, OutputType::Folder}; });
        FeedFolder folder(output_);
        Report report{.json = {{"model", model_}, {"output", output_}, {"feeds", samples.count}}};
        for (size_t index = 0; index < samples.count; ++index) {
            progress.report("Writing", index, samples.count);
            folder.add(*model, model->inputs(), samples.read(index));
            for (const int64_t label : samples.labelsAt(index).classes) report.json["labels"].push_back(label);
        }
        folder.commit();
        report.text = line(formatted("Wrote {} into {}", countText(samples.count, "feed"), output_));
        return report;
    }

private:
    std::string model_, output_, recipe_;
    SampleFlags samples_;
};

}  // namespace

std::unique_ptr<Command> feedsCommand() { return std::make_unique<WriteFeeds>(); }

}  // namespace ql::cli
