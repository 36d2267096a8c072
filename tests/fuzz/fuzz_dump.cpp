// Reads Polygraphy's JSON and .npz files as dumps, and pairs their arrays with a model's tensors.
#include "core/compare/comparison.h"
#include "core/compare/dump_run.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    const Path path = fileOf(bytes, bytes.starts_with("PK") ? ".npz" : ".json");
    if (!isDump(path)) return;
    const Samples samples = openSamples(seedModel(), {.source = "random:2"});
    const std::vector<DumpedFeed> feeds = feedsOfDump(openDump(path), *seedModel(), samples, {});
    std::vector<size_t> indices(feeds.size());
    std::ranges::transform(feeds, indices.begin(), &DumpedFeed::sample);
    const auto reference = liveRun("model", std::make_shared<const Plan>(unquantizedPlan(seedModel())),
                                   samples.only(indices), nativeEngine());
    compareRuns(*reference, *dumpRun("dump", feeds, *reference, {}), nativeEngine(), {.haveEqualFeeds = true});
}

}  // namespace ql::fuzz
