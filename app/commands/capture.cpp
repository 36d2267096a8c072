

#include "app/commands/model_command.h"
#include "core/support/numbers.h"

namespace ql::cli {
namespace {

class CaptureRun : public ModelCommand {
public:
    CaptureRun() : ModelCommand("The HDF5 file to write", true) {
        name = "capture";
        help = "Run the model on samples, and record its tensors in HDF5";
        outputFlags.declare(options);
        options.push_back({"--keep", &keep_,
                           formatted("N or all: the feeds whose values are kept (default: the first that fit {})",
                                     byteText(CaptureOptions().keepBudget))});
        options.push_back({"--tensors", &tensors_, "Only the tensors whose name matches this glob"});
        options.push_back({"--shard", &shard_, "I/N, with I from 0: only feeds I, I+N, I+2N, …"});
    }

private:
    CaptureOptions readOptions() const {
        CaptureOptions chosen;
        if (!keep_.empty()) chosen.keep = keep_ == "all" ? SIZE_MAX : parseCount(keep_, "--keep");
        const size_t slash = shard_.find('/');
        require(slash != std::string::npos, "--shard: '{}' is not of the form I/N", shard_);
        chosen.shard = parseCount(shard_.substr(0, slash), "--shard");
        chosen.shards = parseCount(shard_.substr(slash + 1), "--shard");
        require(chosen.shard < chosen.shards, "--shard: I counts from 0, and must be below N");
        return chosen;
    }

    void check() const override { readOptions(); }

    Report work(Project& project, const Progress& progress) override {
        CaptureOptions chosen = readOptions();
        chosen.file = output;
        chosen.tensors = activationsOf(*project.model, tensors_);
        require(!chosen.tensors->empty(), "--tensors: '{}' matches no activation", tensors_);
        project.checkOutput(output);
        outputFlags.refuseReplacing(output, OutputKind::Capture);
        return reportOf(project.captureTo(chosen, progress));
    }

    std::string keep_;
    std::string tensors_ = "*";
    std::string shard_ = "0/1";
};

}  // namespace

std::unique_ptr<Command> captureCommand() { return std::make_unique<CaptureRun>(); }

}  // namespace ql::cli
