#pragma once
// A dump as the second side of a comparison.

#include "core/compare/dump.h"
#include "core/compare/run.h"

namespace ql {

/// The tensors that a dump has for one feed of the samples.
struct DumpedFeed {
    /// Lists the arrays that hold numbers. If the run was of a larger batch, they have only this feed's rows.
    std::vector<Array> open() const;

    DumpedRun run;
    size_t sample = 0;  // the feed's index among the samples
    int64_t batch = 0;  // the run's, if it covers several feeds; else 0
    int64_t firstRow = 0, rows = 0;
};

/// Finds the feed that each run of the dump was made from: the one with the same input, if the dump holds its input,
/// and otherwise the one at the same place. Runs beyond the samples are left out, with a warning.
std::vector<DumpedFeed> feedsOfDump(const std::vector<DumpedRun>& dump, const Model& model, const Samples& samples,
                                    const Progress& progress);

/// Pairs the dump's arrays with the tensors of `reference`, whose feeds must be those of `feeds`, in the same order.
/// The result reports its values under the ids of the reference's model, in that model's shapes.
std::unique_ptr<Run> dumpRun(std::string title, std::vector<DumpedFeed> feeds, Run& reference,
                             const Progress& progress);

}  // namespace ql
