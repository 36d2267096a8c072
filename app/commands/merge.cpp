
#include "core/capture/merge.h"

#include "app/commands/command.h"
#include "app/commands/flags.h"

namespace ql::cli {
namespace {

class Merge : public Command {
public:
    Merge() {
        name = "merge";
        help = "Join the shards of a capture";
        options = {{"CAPTURES", &shards_, "Captures of one model and recipe, over different feeds", true},
                   {"-o,--output", &output_, "The HDF5 file to write", true}};
        outputFlags_.declare(options);
    }

    Report run(Workbench& /*bench*/, const Progress& progress) override {
        outputFlags_.refuseReplacing(output_, OutputKind::Capture);
        concerning(output_, [&] { StagedOutput{output_}; });
        const size_t feeds = mergeCaptures({shards_.begin(), shards_.end()}, output_, progress);
        const uint64_t bytes = fileSize(output_);
        return {formatted("Merged {} of {} in all into {} ({})\n", countText(std::ssize(shards_), "capture"),
                          countText(feeds, "feed"), output_, byteText(bytes)),
                {{"output", output_}, {"feeds", feeds}, {"bytes", bytes}}};
    }

private:
    std::vector<std::string> shards_;
    std::string output_;
    OutputFlags outputFlags_;
};

}  // namespace

std::unique_ptr<Command> mergeCommand() { return std::make_unique<Merge>(); }

}  // namespace ql::cli
