#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace ql::device {

/// Uploads through a ring of buffers that the driver owns. An asynchronous copy may read its source at any later time,
/// so it is never given the caller's memory. Small uploads share a buffer, and the CPU waits only when it comes round
/// to one whose last copy has not finished.
class StagingRing {
public:
    static constexpr size_t kBuffers = 8;
    static constexpr size_t kBufferBytes = size_t{2} << 20;

    /// `acquire(i)` waits for the last copy from buffer i, and gives its memory. `send(i, from, to, bytes)` starts a
    /// copy from a place in it.
    template <class Acquire, class Send>
    void upload(const void* from, void* to, size_t bytes, const Acquire& acquire, const Send& send) {
        for (size_t done = 0; done < bytes; done += kBufferBytes) {
            const size_t piece = std::min(bytes - done, kBufferBytes);
            if (used_ + piece > kBufferBytes) {
                memory_ = static_cast<std::byte*>(acquire((current_ + 1) % kBuffers));
                current_ = (current_ + 1) % kBuffers;
                used_ = 0;
            }
            std::memcpy(memory_ + used_, static_cast<const std::byte*>(from) + done, piece);
            send(current_, memory_ + used_, static_cast<std::byte*>(to) + done, piece);
            used_ += (piece + kAlignment - 1) / kAlignment * kAlignment;
        }
    }

private:
    static constexpr size_t kAlignment = 256;

    size_t current_ = kBuffers - 1, used_ = kBufferBytes;
    std::byte* memory_ = nullptr;
};

}  // namespace ql::device
