#include "core/project/run_result.h"
#include "core/capture/capture_reader.h"
#include "core/planner/planner.h"

namespace ql {

std::shared_ptr<const RunResult> RunResult::of(Capture made, const ModelPtr& model, const Engine& engine,
                                               std::optional<Scope> scope) {
    RunResult run{.records = std::make_shared<const Records>(std::move(made.records)),
                  .scope = std::move(scope),
                  .file = made.file,
                  .onCpu = std::move(made.onCpu),
                  .milliseconds = std::move(made.nodeMilliseconds)};
    for (uint64_t feed = 0; feed < made.keptFeeds; ++feed) run.keptFeeds.push_back(feed);
    run.planner = std::make_shared<Planner>(model, run.records, engine);
    if (made.withoutHoldout && run.records->feeds >= kEnoughToHoldOut)
        run.withoutHoldout =
            std::make_shared<Planner>(model, std::make_shared<const Records>(std::move(*made.withoutHoldout)), engine);
    return std::make_shared<const RunResult>(std::move(run));
}

std::shared_ptr<const RunResult> RunResult::of(const CaptureReader& reader, const ModelPtr& model,
                                               const Engine& engine) {
    RunResult run{.records = std::make_shared<const Records>(reader.records()),
                  .isQuantized = reader.isQuantized(),
                  .file = reader.path()};
    for (const TensorId id : run.records->tensors.ids()) {
        if (!run.keptFeeds.empty() || !run.records->tensors[id].isReached()) continue;
        for (const CapturedFeed& feed : reader.header().feeds)
            if (reader.keeps(id, feed.index)) run.keptFeeds.push_back(feed.index);
        break;
    }
    run.planner = std::make_shared<Planner>(model, run.isQuantized ? nullptr : run.records, engine);
    return std::make_shared<const RunResult>(std::move(run));
}

}  // namespace ql
