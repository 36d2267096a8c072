

#include "app/cli/feed_folder.h"
#include "app/cli/model_command.h"
#include "app/cli/reports.h"
#include "app/cli/terminal.h"
#include "core/model/labels.h"
#include "core/samples/feed_queue.h"
#include "kernels/timing.h"

namespace ql::cli {
namespace {

/// Of 16-bit nodes, the times are those of the emulation, and predict nothing.
void reportProfile(const Session& session, const Plan& plan, size_t feeds, Report& report) {
    const Model& model = session.model();
    const auto labels = nodeLabels(*plan.source);
    const auto labelOf = [&](NodeId id) {
        return labels.has(model.originOf(id)) ? labels[model.originOf(id)] : model[id].name;
    };
    std::vector<StepProfile> steps = session.profile();
    std::ranges::stable_sort(steps, std::greater(), &StepProfile::seconds);
    std::vector<std::vector<std::string>> rows{{"ms", "node", "operators", "device", "kernel"}};
    report.json["profile"] = Json::array();
    for (const StepProfile& step : steps) {
        std::vector<std::string> operators;
        operators.reserve(step.nodes.size());
        for (const NodeId id : step.nodes) operators.push_back(model[id].qualifiedOp());
        const double milliseconds = 1e3 * step.seconds / static_cast<double>(feeds);
        const bool isEmulated = step.device == "cpu" && isHalf(model.typeOf(model[step.subject].input(0))) &&
                                step.kernel.find("bf16") == std::string::npos &&
                                step.kernel.find("amx") == std::string::npos;
        rows.push_back({formatted("{:.3f}", milliseconds), labelOf(step.subject), joinText(operators, "+"), step.device,
                        step.kernel + (isEmulated ? " (emulated)" : "")});
        report.json["profile"].push_back({{"node", labelOf(step.subject)},
                                          {"operators", operators},
                                          {"device", step.device},
                                          {"kernel", step.kernel},
                                          {"emulated", isEmulated},
                                          {"ms", milliseconds}});
    }
    report.text += table(rows);
}

class Run : public ModelCommand {
public:
    Run() : ModelCommand("The folder for the results: 0000.npz, …, one for each feed, by output name", true) {
        name = "run";
        help = "Run the model on samples, and save its outputs";
        outputType = OutputType::Folder;
        options.push_back({"--profile", &profile_, "Give each node's time, and the kernel that ran it"});
    }

private:
    bool onlyRuns(const Recipe& recipe) const override { return !recipe.quantizesAnything(); }

    void work(const Job& job, const Progress& progress, Report& report) override {
        const Model& source = *job.model;
        const Samples& samples = *job.samples;
        FeedFolder folder(job.output);
        Planner planner(job.model, recordsFor(job, job.recipe, progress), job.engine);
        const Plan plan = quantizeAndReport(job, planner, progress, report);
        Session session(plan.model, job.engine, {.timesSteps = profile_});
        FeedQueue feeds(samples, job.engine.device);
        std::vector<double> times;
        for (size_t index = 0; index < samples.count; ++index) {
            progress.report("Running", index, samples.count);
            const FeedQueue::Item item = feeds.take(index);
            if (index == 1) session.resetProfile();  // the first feed also packs the weights
            const Stopwatch watch;
            const std::vector<Tensor> outputs =
                concerning(samples.describe(index), [&] { return session.run(item.placed(), {}, progress); });
            times.push_back(watch.milliseconds());
            folder.add(source, source.outputs(), outputs);
        }
        folder.commit();
        if (profile_) reportProfile(session, plan, std::max<size_t>(samples.count - 1, 1), report);
        report.json["feeds"] = samples.count;
        const std::string median = reportMedian(times, report);
        report.text += formatted("Ran {}, {}, into {}\n", countText(std::ssize(times), "feed"), median, job.output);
    }

    bool profile_ = false;
};

}  // namespace

std::unique_ptr<Command> runCommand() { return std::make_unique<Run>(); }

}  // namespace ql::cli
