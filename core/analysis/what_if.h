#pragma once

#include "core/metrics/user_metric.h"
#include "core/planner/planner.h"
#include "core/samples/samples.h"

namespace ql {

/// Indices of feeds in a set of samples.
using Feeds = std::vector<size_t>;

/// Returns the indices from 0 to `count` - 1.
Feeds firstFeeds(size_t count);
/// Returns the indices of the held-out feeds among the first `count` (see isHeldOut()), or of all the other feeds if
/// `areHeldOut` is false. With fewer than kEnoughToHoldOut feeds, none is held out.
Feeds heldOutFeeds(size_t count, bool areHeldOut = true);

/// Scores plans of one model against the model's FP32 run. Activations are cached, so a plan that resembles an earlier
/// one reruns only the nodes downstream of the difference. Only one thread at a time may use a WhatIf.
class WhatIf {
public:
    struct Options {
        std::function<void(const Score&)> partial;  // called with the score so far after each feed
        /// Whether to cache intermediate activations. Pass false if no later plan will resemble this one.
        bool remembers = true;
        /// Called for each feed, with the outputs of the FP32 run (`expected`) and of the plan's model (`got`).
        std::function<void(size_t index, const Feed&, const std::vector<Tensor>& expected,
                           const std::vector<Tensor>& got)>
            observe;
        bool wantsInterval = false;  // as in UserScorer::finish()
    };

    WhatIf(ModelPtr source, Samples samples, Engine engine, ActivationCache cache = ActivationCache());

    /// Makes every later score hold this metric too, or none if it is null.
    WhatIf& judgeBy(const std::shared_ptr<UserMetric>& metric, bool isTestSet);
    const std::shared_ptr<UserMetric>& metric() const { return metric_; }

    Score score(const Plan& plan, const Feeds& feeds, const Options& options, const Progress& progress = {});
    Score score(const Plan& plan, const Feeds& feeds, const Progress& progress = {}) {
        return score(plan, feeds, {{}, true}, progress);
    }

    /// Runs the source model on this feed and caches its outputs, so that a later score() need not compute them.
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
    std::shared_ptr<UserMetric> metric_;
    std::optional<UserScorer> userScorer_;  // of the latest metric, which keeps its answers for FP32
    int64_t vocabulary_ = 0;                // see CacheOptions::vocabulary
    // The feeds whose intermediate activations are cached, and the bytes that their first runs offered to the cache.
    // Only the first feeds that fit are admitted. Otherwise each pass over the feeds would evict from the LRU cache
    // what the next pass needs.
    std::set<size_t> roomy_;
    uint64_t roomyBytes_ = 0;
};

}  // namespace ql
