#pragma once

#include "core/capture/capture.h"

namespace ql {

class CaptureReader;
class Planner;

/// What one run of the model over samples has shown, or what a capture file holds of such a run.
struct RunResult {
    /// What a run that calibrated for one recipe was asked to record.
    struct Scope {
        bool covers(const Scope& other) const {
            return (holdsOut || !other.holdsOut) && std::ranges::includes(tensors, other.tensors);
        }

        std::set<TensorId> tensors;
        bool holdsOut = false;
    };

    static std::shared_ptr<const RunResult> of(Capture made, const ModelPtr& model, const Engine& engine,
                                               std::optional<Scope> scope = {});
    static std::shared_ptr<const RunResult> of(const CaptureReader& reader, const ModelPtr& model,
                                               const Engine& engine);

    /// The records, if ranges may come from them; else null.
    const Records* calibration() const { return isQuantized ? nullptr : records.get(); }

    std::shared_ptr<const Records> records;
    std::optional<Scope> scope;             // absent if the run serves every recipe
    bool isQuantized = false;               // the capture was made under a recipe, so it shows quantized values
    Path file;                              // the capture; empty if there is none
    std::vector<uint64_t> keptFeeds;        // the feeds whose values are in that file
    std::set<NodeId> onCpu;                 // the nodes that a GPU left to the CPU
    IdVector<NodeId, double> milliseconds;  // each node's time for one feed; empty if it was not measured

    // These two cache what they solve, so only the thread that runs the project's jobs may use them.
    std::shared_ptr<Planner> planner;
    std::shared_ptr<Planner> withoutHoldout;  // calibrated without the held-out feeds; null if none were held out
};

}  // namespace ql
