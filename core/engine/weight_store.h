#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "core/support/key.h"

namespace ql {

/// A thread-safe cache of quantized and packed weights that all sessions share. An entry's key is a hash of what the
/// tensor was made from. An entry stays for as long as its tensor is referenced elsewhere. Unused entries are kept up
/// to `idleBudget` bytes, and trim() evicts the least recently used first.
class WeightStore {
public:
    struct Usage {
        uint64_t entries = 0, bytes = 0, hits = 0, misses = 0;
    };

    /// Keeps up to 512 MiB of unused entries, or a thirty-second of the memory limit if that is less.
    WeightStore();
    explicit WeightStore(uint64_t idleBudget) : idleBudget_(idleBudget) {}

    /// Returns the stored tensor, and calls `make` to create it if the key is new. If several threads ask for the same
    /// new key, one makes the tensor and the others wait.
    Tensor get(const Key& key, const std::function<Tensor()>& make);

    /// Evicts unused entries, the least recently used first, until the remaining unused entries fit the budget.
    void trim();

    Usage usage() const;

private:
    struct Entry {
        std::mutex making;
        Tensor value;  // written only while holding both `making` and the store's mutex
        uint64_t lastUse = 0;
    };

    uint64_t idleBudget_;
    mutable std::mutex mutex_;
    std::map<Key, std::shared_ptr<Entry>> entries_;
    Usage usage_;
    uint64_t clock_ = 0;
};

}  // namespace ql
