#include "core/support/isolation.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <list>
#include <mutex>

#include "core/support/process.h"
#include "kernels/error.h"

namespace ql {
namespace {

/// The start of each message, followed by `size` bytes. A request is two messages: the task's name, with its time limit
/// in seconds as `number`, and then the task's input. An answer is one message, whose `number` is 1 if the task
/// finished and 0 if it crashed or ran out of time.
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

/// Sends one message. This function is safe to call from a signal handler.
bool sendMessage(int socket, int64_t number, std::string_view bytes) {
    const MessageHeader header{number, bytes.size()};
    return transfer(::send, socket, reinterpret_cast<const char*>(&header), sizeof header) &&
           transfer(::send, socket, bytes.data(), bytes.size());
}

std::optional<int64_t> receiveMessage(int socket, std::string& bytes) {
    MessageHeader header{};
    if (!transfer(::recv, socket, reinterpret_cast<char*>(&header), sizeof header) || header.size > UINT32_MAX)
        return std::nullopt;
    bytes.resize(header.size);
    return transfer(::recv, socket, bytes.data(), bytes.size()) ? std::optional(header.number) : std::nullopt;
}

/// A running helper process. It is spawned rather than forked, because a fork of a multithreaded process can inherit a
/// lock that is held.
class Helper {
public:
    Helper() {
        std::string program = (programFolder() / "quantlens-helper").string();
        std::array ends{-1, -1};
        int failure = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
        if (failure == 0) {
            posix_spawn_file_actions_t actions;
            posix_spawn_file_actions_init(&actions);
            posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
            for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
                posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
            posix_spawnattr_t attributes;  // its own process group, so that Ctrl+C is not taken for a crash
            posix_spawnattr_init(&attributes);
            posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
            const std::array<char*, 2> arguments{program.data(), nullptr};
            failure = ::posix_spawn(&process_, program.c_str(), &actions, &attributes, arguments.data(), environ);
            posix_spawnattr_destroy(&attributes);
            posix_spawn_file_actions_destroy(&actions);
            ::close(ends[1]);
        }
        socket_ = ends[0];
        std::string greeting;
        if (failure == 0 && receiveMessage(socket_, greeting)) return;
        stop();
        fail(ErrorKind::Io, "cannot start {}: {}", program,
             failure != 0 ? std::generic_category().message(failure) : "it ended at once");
    }
    ~Helper() { stop(); }
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;

    /// Returns false if the helper was killed while it was idle.
    bool isAlive() const {
        char unused = 0;
        return ::recv(socket_, &unused, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
    }

    Isolated ask(std::string_view task, std::string_view request, int seconds) const {
        Isolated answer{};
        answer.survived = sendMessage(socket_, seconds, task) && sendMessage(socket_, 0, request) &&
                          receiveMessage(socket_, answer.words) == 1;
        return answer;
    }

private:
    void stop() const {
        ::close(socket_);
        if (process_ <= 0) return;
        ::kill(process_, SIGKILL);
        while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
        }
    }

    pid_t process_ = 0;
    int socket_ = -1;
};

std::array<char, 256> lastNote;
size_t lastNoteSize = 0;

/// Installs signal handlers that answer a crash or a timeout with the last note and then exit, so that no core file or
/// crash report is left.
void installFaultHandlers() {
    static std::array<char, 1 << 16> spareStack;  // the fault may be an overflow of the normal stack
    const stack_t stack{.ss_sp = spareStack.data(), .ss_size = spareStack.size()};
    ::sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int) {
        sendMessage(STDIN_FILENO, 0, {lastNote.data(), lastNoteSize});
        ::_exit(1);
    };
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF}) ::sigaction(fault, &action, nullptr);
}

}  // namespace

Isolated isolate(const IsolatedTask& task, std::string_view request, int seconds) {
    // A helper serves one thread at a time. It is kept for the next request unless this request kills it.
    static std::mutex mutex;
    static std::list<Helper> idle;
    std::list<Helper> claimed;
    {
        const std::scoped_lock lock(mutex);
        idle.remove_if([](const Helper& helper) { return !helper.isAlive(); });
        if (!idle.empty()) claimed.splice(claimed.end(), idle, idle.begin());
    }
    if (claimed.empty()) claimed.emplace_back();
    Isolated answer = claimed.front().ask(task.name, request, seconds);
    const std::scoped_lock lock(mutex);
    if (answer.survived) idle.splice(idle.end(), claimed);
    return answer;
}

int serveIsolatedTasks(std::span<const IsolatedTask* const> tasks) {
    installFaultHandlers();
    if (!sendMessage(STDIN_FILENO, 0, "")) return 2;
    const Note note = [](std::string_view words) { lastNoteSize = words.copy(lastNote.data(), lastNote.size()); };
    for (;;) {
        std::string name;
        std::string request;
        const std::optional<int64_t> seconds = receiveMessage(STDIN_FILENO, name);
        const auto task = std::ranges::find(tasks, name, &IsolatedTask::name);
        if (!seconds || task == tasks.end() || !receiveMessage(STDIN_FILENO, request)) return 0;
        note("");
        const itimerval limit{.it_value = {.tv_sec = *seconds}};
        ::setitimer(ITIMER_PROF, &limit, nullptr);
        sendMessage(STDIN_FILENO, 1, (*task)->work(request, note));
    }
}

}  // namespace ql
