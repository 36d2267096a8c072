#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "core/support/key.h"

namespace ql {

/// Weights that were quantized or packed, by the content that they were made from, for every session and thread. An
/// entry lives while anything holds its tensor, and after that while it is among the most recent within the budget.
class WeightStore {
public:
    struct Usage {
        uint64_t entries = 0, bytes = 0, hits = 0, misses = 0;
    };

    explicit WeightStore(uint64_t idleBudget = uint64_t{512} << 20) : idleBudget_(idleBudget) {}

    /// Calls `make` only if the key is new. Threads that ask for the same new key wait for the first.
    Tensor get(const Key& key, const std::function<Tensor()>& make);

    /// Drops the oldest entries that nothing uses, until those fit the budget.
    void trim();

    Usage usage() const;

private:
    struct Entry {
        std::mutex making;
        Tensor value;  // written under both mutexes
        uint64_t lastUse = 0;
    };

    uint64_t idleBudget_;
    mutable std::mutex mutex_;
    std::map<Key, std::shared_ptr<Entry>> entries_;
    Usage usage_;
    uint64_t clock_ = 0;
};

}  // namespace ql
