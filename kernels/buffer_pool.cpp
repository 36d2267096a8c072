#include "kernels/buffer_pool.h"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <unordered_map>
#include <vector>

#include "kernels/error.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

constexpr std::align_val_t kAlignment{64};
#ifdef QUANTLENS_SANITIZED  // a rounded or reused buffer would hide a read past its end
constexpr size_t kSmallestPooled = SIZE_MAX;
#else
constexpr size_t kSmallestPooled = size_t{16} << 10;
#endif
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
        if (idleBytes_ + bytes > kIdleBudget) freeAll();  // sizes that are no longer asked for must not hold the budget
        if (bytes > kIdleBudget) return operator delete(buffer, kAlignment);
        idle_[bytes].push_back(buffer);
        idleBytes_ += bytes;
    }

    void clear() {
        const std::scoped_lock lock(mutex_);
        freeAll();
    }

private:
    void freeAll() {
        for (auto& [size, buffers] : idle_)
            for (void* old : buffers) operator delete(old, kAlignment);
        idle_.clear();
        idleBytes_ = 0;
    }

    std::mutex mutex_;
    std::unordered_map<size_t, std::vector<void*>> idle_;
    size_t idleBytes_ = 0;
};

Pool& pool() {
    static auto* const kPool = new Pool;  // never destroyed: static tensors may outlive any other object
    return *kPool;
}

std::atomic<uint64_t> bytesInUse = 0;

/// With its owner's own size, so that a Loop which collects scalars for ever meets the limit too.
constexpr size_t chargeFor(size_t bytes) { return bytes + 256; }

size_t sizeClassOf(size_t bytes) {
    const size_t step = bytes < kSmallestPooled ? 1 : std::bit_floor(bytes) / 8;  // eight for each power of two
    return (bytes + step - 1) / step * step;
}

/// With QUANTLENS_POISON set, a buffer starts as NaN in every float type, and as large numbers in the integer ones. A
/// kernel that reads what nobody wrote then fails every time.
void poison(void* buffer, size_t bytes) {
    static const bool kIsAsked = std::getenv("QUANTLENS_POISON") != nullptr;
    if (!kIsAsked) return;
    for (size_t i = 0; i < bytes; ++i) static_cast<uint8_t*>(buffer)[i] = i % 2 == 0 ? 0xFF : 0x7F;
}

}  // namespace

void requireMemory(uint64_t bytes) {
    if (const uint64_t used = bytesInUse; used + bytes > memoryLimit())
        fail(
            ErrorKind::Io,
            "there is not enough memory: {} more is needed, with {} of {} in use; try a smaller batch or input, or set "
            "QUANTLENS_MEMORY_MB",
            byteText(bytes), byteText(used), byteText(memoryLimit()));
}

std::shared_ptr<void> allocateBuffer(size_t bytes) {
    requireMemory(bytes);
    const size_t size = sizeClassOf(bytes);
    void* buffer = size >= kSmallestPooled ? pool().take(size) : nullptr;
    if (buffer == nullptr) buffer = operator new(size, kAlignment, std::nothrow);
    if (buffer == nullptr) {
        pool().clear();
        buffer = operator new(size, kAlignment, std::nothrow);
    }
    if (buffer == nullptr) fail(ErrorKind::Io, "there is not enough memory: {} more is needed", byteText(bytes));
    poison(buffer, size);
    bytesInUse += chargeFor(bytes);
    return {buffer, [bytes, size](void* done) {
                bytesInUse -= chargeFor(bytes);
                size >= kSmallestPooled ? pool().give(done, size) : operator delete(done, kAlignment);
            }};
}

void releaseIdleBuffers() { pool().clear(); }

}  // namespace ql
