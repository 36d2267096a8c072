#pragma once

#include "core/engine/activation_cache.h"
#include "core/engine/step_keys.h"

namespace ql {

/// Skips the parts of one run whose results are already in an activation cache. The constructor works backwards from
/// the outputs to find which of the main graph's steps must still run.
class Resumption {
public:
    using Frame = IdVector<TensorId, Tensor>;

    Resumption(const GraphPlan& plan, const StepKeys& keys, const Key& feed, const CacheOptions& caching);

    /// Returns false if the step with this index must run. Otherwise puts its cached results, where they are needed,
    /// into `frame`, releases the tensors that the step would have released, and returns true.
    bool restore(size_t step, Frame& frame) const;
    /// Offers the results of a step that has just run to the cache.
    void keep(size_t step, const Frame& frame) const;

private:
    const GraphPlan& plan_;
    const StepKeys& keys_;
    Key feed_;
    CacheOptions caching_;
    std::vector<bool> mustRun_;
    std::map<TensorId, Tensor> found_;       // cache hits, held here since the cache may evict them during the run
    mutable std::pair<Key, Tensor> latest_;  // the last activation computed, to be cached in place of logits
};

}  // namespace ql
