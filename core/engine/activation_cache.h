#pragma once

#include <list>
#include <map>

#include "core/support/key.h"

namespace ql {

/// Activations by the content that they were made from: the feed, and every step on the way. The least recently used
/// go when the budget is full. One thread at a time may use it.
class ActivationCache {
public:
    explicit ActivationCache(uint64_t budget = uint64_t{1} << 30) : budget_(budget) {}

    /// Invalid if it is not here.
    Tensor find(const Key& key);
    void keep(const Key& key, const Tensor& value);

    uint64_t budget() const { return budget_; }
    uint64_t bytes() const { return bytes_; }
    /// Of everything that it was ever given.
    uint64_t bytesOffered() const { return offered_; }

private:
    using Entries = std::list<std::pair<Key, Tensor>>;

    uint64_t budget_;
    uint64_t bytes_ = 0, offered_ = 0;
    Entries entries_;  // the most recent first
    std::map<Key, Entries::iterator> index_;
};

/// How one run uses a cache.
struct Reuse {
    ActivationCache* cache = nullptr;
    Key feed;                // stands for the inputs
    bool keepsInner = true;  // else only the results are kept
    /// If not 0: tensors whose last axis is this long are logits, and too large. What comes before them is kept
    /// instead.
    int64_t vocabulary = 0;
};

}  // namespace ql
