// Another program, with which this one exchanges messages. Everything about this that depends on the operating system
// is behind this header.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/support/progress.h"

namespace ql {

/// A number and some bytes. On the wire it is the number and the count of bytes, as two 64-bit integers in the
/// machine's byte order, and then the bytes.
struct Message {
    int64_t number = 0;
    std::string bytes;
};

/// A running program whose standard input is a socket that carries messages both ways. It has a process group of its
/// own, so Ctrl+C does not reach it. Destroying this object kills that group.
class ChildProcess {
public:
    /// What becomes of the program's standard output and standard error.
    enum class Output : uint8_t { Discarded, ToStandardError };

    /// `command` is the program, which is looked for on PATH unless it has a slash, and then its arguments.
    ChildProcess(std::vector<std::string> command, Output output);
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    /// Returns false if the program has ended.
    bool send(int64_t number, std::string_view bytes) const;
    /// Waits for the next message, and returns nothing if the program has ended. If the wait is cancelled, no part of
    /// the message has been taken, so a later call still gets it.
    std::optional<Message> receive(const Progress& progress = {}) const;
    /// Whether the program is running, and has sent nothing that is still to be received.
    bool isIdle() const;

private:
    int process_ = 0, socket_ = -1;
};

// The child's side of the same exchange. sendToParent() is safe to call from a signal handler.
bool sendToParent(int64_t number, std::string_view bytes);
std::optional<Message> receiveFromParent();

}  // namespace ql
