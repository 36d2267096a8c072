#include "kernels/buffer_pool.h"

#include <bit>
#include <mutex>
#include <new>
#include <unordered_map>
#include <vector>

#include "kernels/error.h"

namespace ql {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr size_t kSmallestPooled = size_t{16} << 10;
constexpr size_t kIdleBudget = size_t{256} << 20;

class Pool {
public:
    void* take(size_t bytes) {
        const std::scoped_lock lock(mutex_);
        std::vector<void*>& buffers = idle_[bytes];
        if (buffers.empty()) return nullptr;
        void* buffer = buffers.back();
        buffers.pop_back();
        idleBytes_ -= bytes;
        return buffer;
    }

    void give(void* buffer, size_t bytes) {
        const std::scoped_lock lock(mutex_);
        if (idleBytes_ + bytes > kIdleBudget) {  // sizes that are no longer asked for must not hold the budget
            for (auto& [size, buffers] : idle_)
                for (void* old : buffers) operator delete(old, kAlignment);
            idle_.clear();
            idleBytes_ = 0;
        }
        if (bytes > kIdleBudget) return operator delete(buffer, kAlignment);
        idle_[bytes].push_back(buffer);
        idleBytes_ += bytes;
    }

private:
    std::mutex mutex_;
    std::unordered_map<size_t, std::vector<void*>> idle_;
    size_t idleBytes_ = 0;
};

Pool& pool() {
    static auto* const kPool = new Pool;  // never destroyed: static tensors may outlive any other object
    return *kPool;
}

void* allocate(size_t bytes) {
    void* buffer = operator new(bytes, kAlignment, std::nothrow);
    require(buffer != nullptr, "out of memory: ", byteText(bytes), " more are needed");
    return buffer;
}

}  // namespace

std::shared_ptr<void> allocateBuffer(size_t bytes) {
    if (bytes < kSmallestPooled) return {allocate(bytes), [](void* buffer) { operator delete(buffer, kAlignment); }};
    const size_t step = std::bit_floor(bytes) / 8;  // eight size classes for each power of two
    const size_t size = (bytes + step - 1) / step * step;
    void* reused = pool().take(size);
    return {reused != nullptr ? reused : allocate(size), [size](void* buffer) { pool().give(buffer, size); }};
}

}  // namespace ql
