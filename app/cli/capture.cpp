
#include "core/capture/capture.h"

#include "app/cli/model_command.h"
#include "app/cli/reports.h"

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

    void work(const Job& job, const Progress& progress, Report& report) override {
        CaptureOptions chosen = readOptions();
        outputFlags.refuseReplacing(job.output, OutputKind::Capture);
        chosen.file = job.output;
        const std::vector<TensorId> tensors = activationsOf(*job.model, tensors_);
        require(!tensors.empty(), "--tensors: '{}' matches no activation", tensors_);
        chosen.tensors = tensors;
        Planner planner(job.model, recordsFor(job, job.recipe, progress), job.engine);
        const Plan plan = quantizeAndReport(job, planner, progress, report);
        const Capture made = capture(plan, *job.samples, job.engine, chosen, progress);
        const uint64_t bytes = fileSize(made.file);
        const std::string feeds = countText(made.records.feeds, "feed");
        if (made.wasCancelled)
            fail(ErrorKind::Cancelled, "cancelled; {} holds the {} that were done{}", made.file, feeds,
                 made.file != job.output ? formatted(", and {} is unchanged", job.output) : "");
        report.json.update(
            {{"feeds", made.records.feeds}, {"kept", made.keptFeeds}, {"tensors", tensors.size()}, {"bytes", bytes}});
        const std::string median = reportMedian(made.milliseconds, report);
        report.text += formatted("Captured {} over {}, {}, with the values of {}, in {} ({})\n",
                                 countText(std::ssize(tensors), "tensor"), feeds, median, made.keptFeeds, job.output,
                                 byteText(bytes));
    }

    std::string keep_;
    std::string tensors_ = "*";
    std::string shard_ = "0/1";
};

}  // namespace

std::unique_ptr<Command> captureCommand() { return std::make_unique<CaptureRun>(); }

}  // namespace ql::cli
