#include "core/support/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

namespace ql {
namespace {

struct MessageHeader {
    int64_t number;
    uint64_t size;
};

/// Transfers all the bytes with send() or recv(). Returns false if the other process has gone.
template <class Call, class Byte>
bool transfer(const Call& call, int socket, Byte* bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = call(socket, bytes + done, size - done, MSG_NOSIGNAL);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        done += std::max<ssize_t>(count, 0);
    }
    return true;
}

bool sendMessage(int socket, int64_t number, std::string_view bytes) {
    const MessageHeader header{number, bytes.size()};
    return transfer(::send, socket, reinterpret_cast<const char*>(&header), sizeof header) &&
           transfer(::send, socket, bytes.data(), bytes.size());
}

std::optional<Message> receiveMessage(int socket) {
    constexpr uint64_t kLargest = uint64_t{1} << 38;  // a larger size means that the stream is damaged
    MessageHeader header{};
    if (!transfer(::recv, socket, reinterpret_cast<char*>(&header), sizeof header) || header.size > kLargest)
        return std::nullopt;
    Message message{header.number, std::string(header.size, '\0')};
    if (!transfer(::recv, socket, message.bytes.data(), message.bytes.size())) return std::nullopt;
    return message;
}

/// Returns 0, or the number of the error. The program is spawned rather than forked, because a fork of a multithreaded
/// process can inherit a lock that is held.
int spawn(std::vector<std::string>& command, int input, ChildProcess::Output output, pid_t& process) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (output == ChildProcess::Output::Discarded)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
    const int failure = ::posix_spawnp(&process, arguments[0], &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> command, Output output) {
    std::array ends{-1, -1};
    int failure = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
    if (failure == 0) failure = spawn(command, ends[1], output, process_);
    ::close(ends[1]);
    socket_ = ends[0];
    if (failure == 0) return;
    ::close(socket_);
    fail(ErrorKind::Io, "cannot start {}: {}", command[0], std::generic_category().message(failure));
}

ChildProcess::~ChildProcess() {
    ::close(socket_);
    // A fork of this process has a copy of this object, but the program is not its child, and must be left running.
    siginfo_t state{};
    if (::waitid(P_PID, process_, &state, WEXITED | WNOHANG | WNOWAIT) != 0) return;
    ::kill(-process_, SIGKILL);
    while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

bool ChildProcess::send(int64_t number, std::string_view bytes) const { return sendMessage(socket_, number, bytes); }

std::optional<Message> ChildProcess::receive(const Progress& progress) const {
    constexpr int kMillisecondsBetweenChecks = 50;
    for (pollfd waiting{.fd = socket_, .events = POLLIN}; ::poll(&waiting, 1, kMillisecondsBetweenChecks) <= 0;)
        progress.stopIfCancelled();
    return receiveMessage(socket_);
}

bool ChildProcess::isIdle() const {
    char unused = 0;
    return ::recv(socket_, &unused, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

bool sendToParent(int64_t number, std::string_view bytes) { return sendMessage(STDIN_FILENO, number, bytes); }

std::optional<Message> receiveFromParent() { return receiveMessage(STDIN_FILENO); }

}  // namespace ql
