#pragma once

#include <list>
#include <map>

#include "core/support/key.h"

namespace ql {

/// An LRU cache of activations. An entry's key is a hash of everything that the tensor was computed from: the feed, and
/// every step on the way. When the cache exceeds its budget, in bytes, the least recently used entries are evicted.
/// Only one thread at a time may use the cache.
class ActivationCache {
public:
    explicit ActivationCache(uint64_t budget = uint64_t{1} << 30) : budget_(budget) {}

    /// Returns the cached tensor and marks it as recently used. Returns an invalid tensor if the key is absent.
    Tensor find(const Key& key);
    /// Stores the tensor, unless it is invalid, larger than the whole budget, or already cached.
    void keep(const Key& key, const Tensor& value);

    uint64_t budget() const { return budget_; }
    uint64_t bytes() const { return bytes_; }
    /// The total size of all tensors ever passed to keep(), whether or not they were stored.
    uint64_t bytesOffered() const { return offered_; }

private:
    using Entries = std::list<std::pair<Key, Tensor>>;

    uint64_t budget_;
    uint64_t bytes_ = 0, offered_ = 0;
    Entries entries_;  // most recently used first
    std::map<Key, Entries::iterator> index_;
};

/// Tells Session::resume() how to use an activation cache for one run.
struct CacheOptions {
    ActivationCache* cache = nullptr;
    Key feed;                // identifies the run's inputs
    bool keepsInner = true;  // caches intermediate activations too; if false, only the graph's outputs
    /// A language model's vocabulary size, or 0. Tensors whose last axis has this length are taken to be logits, which
    /// are too large to cache. The last activation computed before them is cached instead.
    int64_t vocabulary = 0;
};

}  // namespace ql
