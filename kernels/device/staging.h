#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace ql::device {

/// Uploads through a ring of buffers that the driver owns. An asynchronous copy may read its source at any later time,
/// so it is never given the caller's memory. The CPU waits only for a buffer whose last copy has not finished.
class StagingRing {
public:
    static constexpr size_t kBuffers = 8;
    static constexpr size_t kBufferBytes = size_t{2} << 20;

    /// `acquire(i)` waits for the last copy from buffer i, and gives its memory. `send(i, to, bytes)` starts the next.
    template <class Acquire, class Send>
    void upload(const void* from, void* to, size_t bytes, const Acquire& acquire, const Send& send) {
        for (size_t done = 0; done < bytes; done += kBufferBytes) {
            const size_t piece = std::min(bytes - done, kBufferBytes);
            std::memcpy(acquire(next_), static_cast<const std::byte*>(from) + done, piece);
            send(next_, static_cast<std::byte*>(to) + done, piece);
            next_ = (next_ + 1) % kBuffers;
        }
    }

private:
    size_t next_ = 0;
};

}  // namespace ql::device
