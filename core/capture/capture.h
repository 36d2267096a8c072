// Running a model over samples while recording its tensors.
#pragma once

#include "core/engine/session.h"
#include "core/quant/plan/plan.h"
#include "core/samples/samples.h"

namespace ql {

struct CaptureOptions {
    /// The tensors to record, as ids of the source model. The default is every activation.
    std::optional<std::vector<TensorId>> tensors;
    /// The HDF5 file to write. If it is empty, only the records are returned.
    Path file;

    /// How many of the first feeds have their tensor values stored in the file. The default is as many as fit in
    /// `keepBudget`.
    std::optional<size_t> keep;
    /// A limit in bytes on the stored values. It does not apply to the first feed.
    uint64_t keepBudget = uint64_t{1} << 28;

    size_t shard = 0, shards = 1;  // runs only the feeds for which index % shards == shard
    bool holdsOut = false;         // also returns records that exclude the feeds chosen by isHeldOut()
    bool isScratch = false;        // `file` is the program's own, so even a cancelled run may replace it
};

struct Capture {
    Records records;
    std::optional<Records> withoutHoldout;
    size_t keptFeeds = 0;
    std::vector<double> milliseconds;           // the time of each feed, excluding the time to read it
    IdVector<NodeId, double> nodeMilliseconds;  // each node's mean time for one feed; empty on a device
    std::set<NodeId> onCpu;                     // the nodes that a device left to the CPU
    bool wasCancelled = false;                  // if so, the records and the file cover only the finished feeds
    /// The file that was written. A cancelled run does not replace an existing file, and writes one beside it instead.
    Path file;
};

/// Runs the plan's model on the samples, records statistics of the chosen tensors, and writes the capture file if one
/// is requested. Cancelling throws only if no feed has finished yet.
Capture capture(const Plan& plan, const Samples& samples, const Engine& engine, const CaptureOptions& options,
                const Progress& progress = {});

/// Runs the unquantized source model on the samples, and returns the statistics needed to quantize it with `recipe`.
Capture calibrationRun(const ModelPtr& source, const Recipe& recipe, const Samples& samples, bool holdsOut,
                       const Engine& engine, const Progress& progress = {});

/// Returns the model's activations whose label or name matches `glob`. These are the tensors that are not constant, and
/// the model's outputs. Tensors known not to be numeric are left out.
std::vector<TensorId> activationsOf(const Model& model, std::string_view glob = "*");

}  // namespace ql
