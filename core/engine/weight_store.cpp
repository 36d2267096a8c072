#include "core/engine/weight_store.h"

#include "kernels/system_limits.h"

namespace ql {

WeightStore::WeightStore() : WeightStore(std::min(uint64_t{512} << 20, memoryLimit() / 32)) {}

Tensor WeightStore::get(const Key& key, const std::function<Tensor()>& make) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Entry> entry = entries_.try_emplace(key, std::make_shared<Entry>()).first->second;
    entry->lastUse = ++clock_;
    lock.unlock();

    const std::scoped_lock making(entry->making);
    const bool isNew = !entry->value.valid();
    Tensor value = isNew ? make() : entry->value;
    lock.lock();
    ++(isNew ? usage_.misses : usage_.hits);
    if (isNew) {
        entry->value = value;
        ++usage_.entries;
        usage_.bytes += value.byteSize();
    }
    return value;
}

void WeightStore::trim() {
    const std::scoped_lock lock(mutex_);
    std::map<uint64_t, Key, std::greater<>> idle;  // most recently used first
    for (const auto& [key, entry] : entries_)
        if (entry.use_count() == 1 && entry->value.ownsBufferAlone()) idle.emplace(entry->lastUse, key);
    uint64_t kept = 0;
    for (const auto& [lastUse, key] : idle) {
        const uint64_t bytes = entries_[key]->value.byteSize();
        kept += bytes;
        if (kept <= idleBudget_) continue;
        entries_.erase(key);
        --usage_.entries;
        usage_.bytes -= bytes;
    }
}

WeightStore::Usage WeightStore::usage() const {
    const std::scoped_lock lock(mutex_);
    return usage_;
}

}  // namespace ql
