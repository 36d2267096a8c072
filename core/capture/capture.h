// Running a model over samples while recording its tensors.
#pragma once

#include "core/quant/pipeline.h"
#include "core/samples/samples.h"

namespace ql {

struct CaptureOptions {
    std::optional<std::vector<TensorId>> tensors;  // of the source; by default every activation
    Path file;                                     // empty to keep only the records

    std::optional<size_t> keep;               // feeds whose values go in the file; by default those that fit the budget
    uint64_t keepBudget = uint64_t{1} << 28;  // the first feed is kept whatever its size

    size_t shard = 0, shards = 1;  // only the feeds whose index leaves this remainder
    bool holdsOut = false;         // also gives the records without the feeds that isHeldOut() names
    bool isScratch = false;        // the file is the program's own, so that even a cancelled run may replace it
};

struct Capture {
    Records records;
    std::optional<Records> withoutHoldout;
    size_t keptFeeds = 0;
    std::vector<double> milliseconds;           // of each feed, without reading it
    IdVector<NodeId, double> nodeMilliseconds;  // in one feed, on the CPU; empty on a device
    std::set<NodeId> onCpu;                     // the nodes that a device left to the CPU
    bool wasCancelled = false;                  // the records and the file then cover the feeds that were done
    Path file;  // the one that was asked for, or one beside it if the run was cancelled and that one was taken
};

Capture capture(const Plan& plan, const Samples& samples, const Engine& engine, const CaptureOptions& options,
                const Progress& progress = {});

/// The records that quantizing needs for this recipe, from a run of the source.
Records calibrate(const ModelPtr& source, const Recipe& recipe, const Samples& samples, const Engine& engine,
                  const Progress& progress = {});

/// The tensors that depend on an input, and the model's outputs, whose label matches the glob.
std::vector<TensorId> activationsOf(const Model& model, std::string_view glob = "*");

}  // namespace ql
