#include "core/engine/activation_cache.h"

namespace ql {
namespace {

uint64_t costOf(const Tensor& value) {
    constexpr uint64_t kBookkeeping = 256;
    return value.byteSize() + kBookkeeping;
}

}  // namespace

Tensor ActivationCache::find(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return {};
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
}

void ActivationCache::keep(const Key& key, const Tensor& value) {
    offered_ += costOf(value);
    if (!value.valid() || costOf(value) > budget_ || find(key).valid()) return;
    index_[key] = entries_.emplace(entries_.begin(), key, value);
    for (bytes_ += costOf(value); bytes_ > budget_; entries_.pop_back()) {
        bytes_ -= costOf(entries_.back().second);
        index_.erase(entries_.back().first);
    }
}

}  // namespace ql
