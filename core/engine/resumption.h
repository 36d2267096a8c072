#pragma once

#include "core/engine/activation_cache.h"
#include "core/engine/step_keys.h"

namespace ql {

/// Which of the main graph's steps one feed needs, given what a cache holds.
class Resumption {
public:
    using Frame = IdVector<TensorId, Tensor>;

    Resumption(const GraphPlan& plan, const StepKeys& keys, const Key& feed, const Reuse& reuse);

    /// Stands in for the step, unless it must run.
    bool restore(size_t step, Frame& frame) const;
    /// After the step has run.
    void keep(size_t step, const Frame& frame) const;

private:
    const GraphPlan& plan_;
    const StepKeys& keys_;
    Key feed_;
    Reuse reuse_;
    std::vector<bool> mustRun_;
    std::map<TensorId, Tensor> found_;  // held here, since the cache may drop them during the run
    mutable std::pair<Key, Tensor> latest_;
};

}  // namespace ql
