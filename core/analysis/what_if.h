#pragma once

#include "core/metrics/score.h"
#include "core/planner/planner.h"
#include "core/samples/samples.h"

namespace ql {

using Feeds = std::vector<size_t>;

/// The first so many feeds: all, those that are held out, or the others.
Feeds firstFeeds(size_t count);
Feeds heldOutFeeds(size_t count, bool areHeldOut = true);

/// Scores recipes of one model against its FP32 run. It remembers activations, so a recipe that is like an earlier one
/// reruns only what lies downstream of the difference. One thread at a time may use it.
class WhatIf {
public:
    struct Options {
        std::function<void(const Score&)> partial;  // sees the figures so far after each feed
        bool remembers = true;                      // false for a recipe that no later one will resemble
        std::function<void(size_t index, const Feed&, const std::vector<Tensor>& expected,
                           const std::vector<Tensor>& got)>
            observe;
    };

    WhatIf(ModelPtr source, Samples samples, Engine engine, ActivationCache cache = ActivationCache());

    Score score(const Plan& plan, const Feeds& feeds, const Options& options, const Progress& progress = {});
    Score score(const Plan& plan, const Feeds& feeds, const Progress& progress = {}) {
        return score(plan, feeds, {{}, true}, progress);
    }

    /// Runs the source on this feed, so that a later score finds its outputs.
    void prepare(size_t index, const Progress& progress = {}) { run(baseline_, index, feedAt(index), false, progress); }

    const ModelPtr& source() const { return source_; }
    const Samples& samples() const { return samples_; }
    const Engine& engine() const { return engine_; }
    const ActivationCache& cache() const { return cache_; }

private:
    Feed feedAt(size_t index);
    std::vector<Tensor> run(Session& session, size_t index, const Feed& feed, bool remembers, const Progress& progress);

    ModelPtr source_;
    Samples samples_;
    Engine engine_;
    ActivationCache cache_;
    Session baseline_;
    int64_t vocabulary_ = 0;  // see Reuse
    // Inner activations are kept only for the first feeds that fit. Else each pass would push out what the next needs.
    std::set<size_t> roomy_;
    uint64_t roomyBytes_ = 0;
};

}  // namespace ql
